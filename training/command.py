"""The command that trains, with either algorithm."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from envs.errors import SparringError
from envs.shell import command_line, short_path
from harnesses.command import CHECK_FAILED, SUCCESS, flag_for, print_result, read_flags
from training.console import Console
from training.settings.algorithms import ALPHAZERO_DEFAULTS
from training.settings.layers import env_name, read_given
from training.settings.schema import ALPHAZERO, PPO, CommandFlags, Settings, read_settings

if TYPE_CHECKING:
    from training.learner import Learner

GATE_FLAGS = ("warmup_duration", "benchmark_duration", "max_temperature", "gate_report")


def exit_quickly() -> None:
    """Otherwise Python spends a second of the wait after Ctrl+C on collecting torch's objects."""
    atexit.register(gc.freeze)


def main(
    module: str, about: str | None, argv: Sequence[str] | None, algorithm: str | None = None
) -> int:
    """A command with no `algorithm` of its own uses PPO, unless a flag or a file names another."""
    usual = (
        read_settings({**ALPHAZERO_DEFAULTS, "algorithm": algorithm})
        if algorithm == ALPHAZERO
        else {}
    )
    typed, own = read_flags([Settings, CommandFlags], module, about, argv, defaults=usual)
    flags = CommandFlags(**own)
    if not flags.throughput_gate and (idle := [name for name in GATE_FLAGS if name in own]):
        raise SparringError(f"{flag_for(idle[0])} is for the gate. Add --throughput-gate RATE.")
    given = {"algorithm": algorithm or PPO} | read_given(flags.config, typed)
    if algorithm not in (None, asked := given["algorithm"]):
        raise SparringError(
            f"This command trains with {algorithm}. For {asked}, use sparring train."
        )
    if flags.autotune or flags.throughput_gate:
        if given.get("seeds"):
            raise SparringError("Autotuning and the gate train no run. Leave out --seeds.")
        if given.get("cluster"):
            raise SparringError("Autotuning and the gate measure one machine. Leave out --cluster.")
        return measure(given, flags)
    return train(given)


def train(given: Mapping[str, Any]) -> int:
    from training.learner import Learner, Seeds
    from training.scoreboard import scoreboard

    learner, runs = Learner(**given), []
    if isinstance(learner, Seeds):
        learner.shares_code = True  # A flag names it, so any process can import it.
        runs = learner.learn().runs
    else:
        learner.learn()
    settings, folder = learner.settings, Path(learner)
    result = {"env": env_name(settings.env), **_progress(learner)}
    if learner.finished and not learner.stopped and settings.test_games:
        is_chosen = "test_games" in given or settings.test_games != Settings.test_games
        seconds = None if is_chosen else learner.seconds
        result |= scoreboard(settings, learner.env_args, seconds, [*map(Path, runs)])
    say = Console(settings.verbose).say
    if runs:
        scores = result.get("seeds") or [{}] * len(runs)
        result["seeds"] = [
            {"seed": run.settings.seed, **_progress(run), **own}
            for run, own in zip(runs, scores, strict=True)
        ]
        page = [str(folder), "--output", str(folder / "seeds.html")]
        compare = command_line(
            [short_path(Path(sys.executable)), "-m", "evaluation.compare", *page]
        )
        say(f"To see the curves: {compare}")
    else:
        say(f"To see the curves: {_tensorboard_command(str(folder / 'tensorboard'))}")
    print_result(result)
    return SUCCESS


def _progress(learner: Learner) -> dict[str, Any]:
    return {
        "save_dir": learner.settings.save_dir,
        "steps": learner.steps,
        "seconds": learner.seconds,
        "steps_per_s": learner.steps / learner.seconds if learner.seconds else 0.0,
        "finished": learner.finished,
    }


def measure(given: Mapping[str, Any], flags: CommandFlags) -> int:
    """Autotunes, runs the gate, or does one after the other. Neither trains a run."""
    from training.autotune import autotune
    from training.gate import run_gate

    result: dict[str, Any] = {}
    if flags.autotune:
        result |= autotune(given, flags.autotune)
    if flags.throughput_gate:
        result |= run_gate(given, flags)
    print_result(result)
    return SUCCESS if result.get("passed", True) else CHECK_FAILED


def _tensorboard_command(logs: str) -> str:
    """With this Python's own tensorboard, since its environment may not be the active one."""
    program = Path(sys.executable).with_name(
        "tensorboard.exe" if os.name == "nt" else "tensorboard"
    )
    name = short_path(program) if program.exists() else "tensorboard"
    return command_line([name, "--logdir", logs])
