"""Whole runs of the live bot against the server that stands in for the game."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from _sparring_native import slay

from envs.errors import SparringError
from evaluation import arena
from evaluation.intervals import mean_interval
from evaluation.live.server.game import Game
from evaluation.live.server.listing import Json
from evaluation.live.slay.bot import FALLBACK, LOOP, Bot
from evaluation.live.slay.command import bot_command
from evaluation.live.slay.mirror import library_path, open_library
from evaluation.live.slay.players import MACRO, load_players
from evaluation.live.slay.settings import Settings
from evaluation.progress import progress_bar

#: The server's own test for a loop. No floor takes nearly so many commands.
MAX_ON_A_FLOOR = 3000
#: A bot's process that says nothing for so long, beyond its own timeout, has gone idle.
PATIENCE_SECONDS = 60
FAULTS = ("invalid", "fallbacks", "loops")
COUNTED = ("commands", *FAULTS)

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
        floor = game.stage.run.floor if game.stage else -1
        on_floor[floor] += 1
        if command is None or on_floor[floor] > MAX_ON_A_FLOOR:
            tally.loops += 1
            break
        reply = game.send(command)
    tally.commands, tally.invalid = on_floor.total(), len(game.refused) + len(game.ignored)
    if game.stage:
        tally.floor, tally.won = game.stage.run.floor, game.stage.run.outcome == "win"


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
            raise SparringError(f"The bot stopped answering under {python}. See its words above.")
        for record in map(json.loads, log.read_text(encoding="utf-8").splitlines()):
            tally.count(record.get("by", ""), record.get("fault", ""), record.get("seconds", 0))


class Rehearsal:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._library = settings, open_library(settings.library)
        self._players = load_players(settings, self._library)
        #: The agents that play, by role.
        self.agents = {role.name: player.agent for role, player in self._players.items()}

    def bot(self, seed: str | None = None) -> Bot:
        return Bot(replace(self._settings, seed=seed), self._library, self._players)

    def play(self, seed: str, python: str | None = None, old_release: bool = False) -> Tally:
        """One run from the main menu. With `python`, the bot is a process of that interpreter."""
        game, tally = Game(old_release=old_release), Tally()
        if python is None:
            converse(game, speaker_of(self.bot(seed), tally), tally)
            return tally
        combat, macro = self.agents["combat"], self.agents["macro"]
        settings = replace(self._settings, seed=seed, combat=combat, macro=macro)
        with started_bot(settings, python, tally) as speak:
            converse(game, speak, tally)
        return tally


def rehearse(
    settings: Settings, runs: int, *, seed: int = 0, python: str = sys.executable, started: int = 0
) -> dict[str, Any]:
    """Plays test seeds over the protocol and in process, and compares the floors reached.

    The first `started` runs go through a process of `python`. Every second run meets the old
    release of the mod.
    """
    rehearsal = Rehearsal(settings)
    options = {"combat": rehearsal.agents["combat"], "ascension": settings.ascension}
    direct = arena.play(rehearsal.agents["macro"], MACRO.env_id, runs, seed=seed, options=options)
    tallies = []
    with progress_bar(runs, wanted=True) as advance:
        for number, each in enumerate(direct.seeds.tolist()):
            process = python if number < started else None
            tallies.append(rehearsal.play(slay.seed_text(each), process, number % 2 == 1))
            advance(1)
    floors = np.array([tally.floor for tally in tallies])
    differences = floors - direct.stat("floor")
    return {
        "runs": runs,
        "started": min(started, runs),
        **{name: sum(getattr(tally, name) for tally in tallies) for name in COUNTED},
        "slowest_seconds": round(max(tally.slowest_seconds for tally in tallies), 3),
        "wins": sum(tally.won for tally in tallies),
        "wins_in_process": int((direct.outcomes > 0).sum()),
        "mean_floor": float(floors.mean()),
        "mean_floor_in_process": float(direct.stat("floor").mean()),
        "same_floor": int((differences == 0).sum()),
        "floor_difference": float(differences.mean()),
        "ci95": mean_interval(differences.astype(np.float64)),
    }
