"""Plays the live Slay bot against our engine over the mod's protocol, and again in process."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from _sparring_native import slay

from envs.errors import SparringError
from evaluation import arena
from evaluation.display import print_figures
from evaluation.intervals import mean_interval
from evaluation.live.slay.agents import ROLES, library_path
from evaluation.live.slay.command import (
    AGENT,
    ASSETS,
    CHARACTER,
    FINAL_ACT,
    HIGHEST_ASCENSION,
    MAX_WAIT_SECONDS,
    Settings,
    bot_command,
    bot_factory,
)
from evaluation.progress import progress_bar
from harnesses import kinds
from harnesses.command import CHECK_FAILED, SUCCESS, flag, parse_flags, print_result, run_command
from harnesses.slay.bot import FALLBACK, LOOP, Bot
from harnesses.slay.characters import IRONCLAD
from harnesses.slay.mirror import Need
from harnesses.slay.server.game import Game
from harnesses.slay.server.state import Json

#: The server's own test for a loop. No floor takes nearly so many commands.
MAX_ON_A_FLOOR = 3000
#: A bot's process that says nothing for so long, beyond its own timeout, has gone idle.
PATIENCE_SECONDS = 60
FAULTS = ("invalid", "fallbacks", "loops")

#: Gives the bot's command for a line, or for silence if the line is None.
Speaker = Callable[[str | None], str | None]


@dataclass
class Tally:
    """One run."""

    floor: int = 0
    won: bool = False
    commands: int = 0
    #: Commands that the server refused, or that changed nothing.
    invalid: int = 0
    fallbacks: int = 0
    #: The bot's guard stepped in, or the run never ended.
    loops: int = 0
    slowest_seconds: float = 0.0

    def count(self, by: str, fault: str, seconds: float) -> None:
        self.fallbacks += by == FALLBACK
        self.loops += fault == LOOP
        self.slowest_seconds = max(self.slowest_seconds, seconds)


def converse(game: Game, speak: Speaker, tally: Tally) -> None:
    """From the game's latest message to the end of the run."""
    reply: Json | None = game.message
    on_floor = Counter[int]()
    while not game.over:
        command = speak(None if reply is None else json.dumps(reply))
        floor = game.session.run.floor if game.session else -1
        on_floor[floor] += 1
        if command is None or on_floor[floor] > MAX_ON_A_FLOOR:
            tally.loops += 1
            break
        reply = game.send(command)
    tally.commands, tally.invalid = on_floor.total(), len(game.refused) + len(game.ignored)
    if game.session:
        run = game.session.run
        tally.floor, tally.won = run.floor, run.outcome == "win" and run.act >= game.final_act


def speaker_of(bot: Bot, tally: Tally) -> Speaker:
    def speak(line: str | None) -> str | None:
        began = time.monotonic()
        answer = bot.on_silence() if line is None else bot.on_line(line)[1]
        tally.count(answer.by, answer.fault, time.monotonic() - began)
        return answer.command

    return speak


@contextmanager
def started_bot(settings: Settings, python: str, tally: Tally) -> Iterator[Speaker]:
    """The bot as the mod starts it: a process in another folder, spoken to over pipes."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log.jsonl"
        words = bot_command(replace(settings, log=log, library=library_path()), python)
        pipe = subprocess.PIPE
        with subprocess.Popen(
            words, cwd=folder, stdin=pipe, stdout=pipe, encoding="utf-8"
        ) as process:
            assert process.stdin and process.stdout
            to_bot, from_bot = process.stdin, process.stdout

            def speak(line: str | None) -> str | None:
                if line is not None:
                    print(line, file=to_bot, flush=True)
                watchdog = threading.Timer(settings.timeout + PATIENCE_SECONDS, process.kill)
                watchdog.start()
                command = from_bot.readline().strip()
                watchdog.cancel()
                return command or None

            if from_bot.readline() != "ready\n":
                raise SparringError(f"{python} cannot run the bot. Use Python 3.7 or newer.")
            yield speak
        if process.returncode:
            raise SparringError(f"The bot stopped answering under {python}. See its output above.")
        for record in map(json.loads, log.read_text(encoding="utf-8").splitlines()):
            tally.count(record.get("by", ""), record.get("fault", ""), record.get("seconds", 0))


def rehearse(
    settings: Settings, runs: int, *, seed: int = 0, python: str = sys.executable, started: int = 0
) -> dict[str, Any]:
    """Plays test seeds over the protocol and in process, and compares the floors reached.

    The first `started` runs go through a process of `python`. Every second run meets the old
    release of the mod. With a `final_act` of 4, only the Heart's death is a win.
    """
    new_bot, agents = bot_factory(settings), settings.agents()
    options = {"combat": agents[Need.COMBAT], "ascension": settings.ascension}
    options |= {"character": settings.character, "final_act": settings.final_act}
    direct = arena.play(
        agents[Need.MACRO], ROLES[Need.MACRO].env_id, runs, seed=seed, options=options
    )
    tallies = [Tally() for _ in range(runs)]
    with progress_bar(runs, wanted=True) as advance:
        for number, text in enumerate(map(slay.seed_text, direct.seeds.tolist())):
            game = Game(old_release=number % 2 == 1, final_act=settings.final_act)
            tally = tallies[number]
            if number < started:
                with started_bot(replace(settings, seed=text), python, tally) as speak:
                    converse(game, speak, tally)
            else:
                converse(game, speaker_of(new_bot(seed=text), tally), tally)
            advance(1)
    floors = np.array([tally.floor for tally in tallies])
    differences = floors - direct.stat("floor")
    return {
        "runs": runs,
        "started": min(started, runs),
        **{name: sum(getattr(tally, name) for tally in tallies) for name in ("commands", *FAULTS)},
        "slowest_seconds": round(max(tally.slowest_seconds for tally in tallies), 3),
        "wins": sum(tally.won for tally in tallies),
        "wins_in_process": int((direct.outcomes > 0).sum()),
        "mean_floor": float(floors.mean()),
        "mean_floor_in_process": float(direct.stat("floor").mean()),
        "same_floor": int((differences == 0).sum()),
        "floor_difference": float(differences.mean()),
        "ci95": mean_interval(differences.astype(np.float64)),
    }


@dataclass(frozen=True)
class Flags:
    """Plays whole runs with the live bot against a stand-in for the game, and again in process.

    It fails on any invalid command, fallback or loop.
    """

    runs: int = flag(10, kinds.count(), "Whole runs, on test seeds.")
    seed: int = flag(0, kinds.count(0), "Picks which test seeds are played.")
    character: str = flag(IRONCLAD, CHARACTER, "ironclad, silent, defect or watcher.")
    ascension: int = flag(0, kinds.count(0, HIGHEST_ASCENSION), "0 to 20.")
    final_act: int = flag(3, FINAL_ACT, "With 4 the bot goes for the keys and the Heart.")
    macro: str | None = flag(None, AGENT, "Who plays between fights, as for the bot.")
    combat: str | None = flag(None, AGENT, "Who fights, as for the bot.")
    policy_assets: Path | None = flag(None, ASSETS, "The policies, as for the bot.")
    started: int = flag(1, kinds.count(0), "The runs that start the bot as the mod does.")
    python: str | None = flag(None, kinds.text("PATH"), "The Python of those. Unset, this one.")


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "evaluation.live.rehearse", argv)
    found = shutil.which(flags.python or sys.executable)
    if found is None:
        raise SparringError(f"--python is {flags.python!r}, which is no program. Check the path.")
    settings = Settings(
        character=flags.character,
        ascension=flags.ascension,
        final_act=flags.final_act,
        policy_assets=flags.policy_assets,
        macro=flags.macro,
        combat=flags.combat,
        seconds=MAX_WAIT_SECONDS,  # Only the budget ends a search, so that results repeat.
    )
    python = str(Path(found).absolute())
    report = rehearse(settings, flags.runs, seed=flags.seed, python=python, started=flags.started)
    print_figures("Over the protocol, against in process", report)
    print_result(report)
    return CHECK_FAILED if any(report[fault] for fault in FAULTS) else SUCCESS


if __name__ == "__main__":
    run_command(main)
