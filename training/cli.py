"""`sparring train`, `sparring evaluate` and so on: one name for each `python -m` command."""

from __future__ import annotations

import runpy
import sys
from importlib import metadata
from pathlib import Path
from typing import NoReturn

from harnesses.command import PACKAGES, PROGRAM_NAMES, SUCCESS, pick_command, print_out, run_command

#: By name: its module, and what it does.
COMMANDS = {
    "train": ("training.maskable_ppo", "Trains a policy, or carries on with a run"),
    "alphazero": ("training.alphazero", "The same, but it learns from a search"),
    "evaluate": ("evaluation.evaluate", "Plays an agent on test seeds, and reports how it did"),
    "compare": ("evaluation.compare", "Puts runs side by side: curves, settings and final scores"),
    "play": ("evaluation.play", "Plays, shows or records one game, or opens a replay"),
    "advise": ("evaluation.advise", "Advises on a Slay the Spire position, or reviews a run"),
    "companion": ("evaluation.companion", "Shows that advice while you play the real game"),
    "tournament": ("evaluation.tournament", "Plays agents against each other, and rates them"),
    "envs": ("envs", "Lists the envs, with their options and agents"),
    "export": ("training.export", "Writes a run's policy for use without the trainer"),
    "imitate": ("training.imitate", "Collects demonstrations, or clones a policy from them"),
    "sweep": ("training.sweep", "Searches over settings"),
    "promote": ("training.promote", "Puts a policy into production if it beats the one there"),
    "benchmark": ("evaluation.benchmark", "Times the engines and the trainer"),
    "conformance": ("evaluation.conformance", "Checks an engine against the real game's records"),
    "capacity": ("training.cluster.capacity", "Estimates how far a cluster would scale a run"),
    "watch-cost": ("training.watching.cost", "Measures what --watch costs a training"),
    "slay-bot": ("evaluation.live.slay", "Plays the real Slay the Spire through its mod"),
    "slay-rehearse": ("evaluation.live.rehearse", "Tries that bot against a stand-in server"),
    "slay-split": ("training.slay_climb", "Splits a whole-game policy into each character's two"),
    "tank-bot": ("training.tank_bot", "Plays the real Tank Royale, and learns between rounds"),
    "tank-server": ("evaluation.tank_server", "A stand-in for Tank Royale's server"),
    "smoke": ("harnesses.smoke", "Checks a game that speaks JSON-Lines"),
    "serve-civ": ("harnesses.servers.civ", "Serves our 4X over JSON-Lines"),
    "serve-open-spiel": ("harnesses.servers.open_spiel", "Serves an OpenSpiel game likewise"),
}


def _run() -> int:
    if sys.argv[1:] == ["--version"]:
        print_out(metadata.version("sparring-rl"))
        return SUCCESS
    name, sys.argv[1:] = pick_command({k: about for k, (_, about) in COMMANDS.items()}, "sparring")
    module = COMMANDS[name][0]
    PROGRAM_NAMES[module] = f"sparring {name}"
    if not sys.flags.safe_path:
        _add_current_folder()
    runpy.run_module(module, run_name="__main__", alter_sys=True)
    return SUCCESS


def _add_current_folder() -> None:
    """For a user's my_game.py. It comes first, as with `python -m`, unless it would hide us."""
    here = Path.cwd()
    hides_ours = any(
        (here / f"{name}.py").exists() or (here / name / "__init__.py").exists()
        for name in PACKAGES
    )
    sys.path.insert(len(sys.path) if hides_ours else 0, str(here))


def main() -> NoReturn:
    PROGRAM_NAMES["sparring"] = "sparring"
    run_command(_run, uses_stdout=True)
