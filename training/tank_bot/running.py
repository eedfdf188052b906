"""A whole launch of the bot."""

from __future__ import annotations

import asyncio
import contextlib
import math
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

from training.rounds.learner import RoundLearner
from training.tank_bot.address import Address
from training.tank_bot.client import Client
from training.tank_bot.player import Player

#: How long the thread that saves may keep the GIL from a tick. Python's own is a whole turn.
SWITCH_SECONDS = 0.0003


def play(
    learner: RoundLearner,
    address: Address,
    name: str,
    silence: float,
    stopping: Callable[[], bool] = lambda: False,
    rounds: int | None = None,
) -> dict[str, Any]:
    """Plays until the server closes, `stopping()` or `rounds`, and then closes the learner."""
    totals: Counter[str] = Counter()
    before = learner.progress

    def report(figures: dict[str, float]) -> None:
        totals.update({"rounds": 1, "scored": "score" in figures, **figures})
        ending = "interrupted" if "won" not in figures else "won" if figures["won"] else "lost"
        score = f", score {figures['score']:.0f}" if "score" in figures else ""
        print(
            f"Round {before.rounds + totals['rounds']}: {ending}{score}, {figures['turns']} turns, "
            f"{figures['skipped_turns']} skipped.",
            file=sys.stderr,
        )

    with learner, _borrowed_interpreter():
        client = Client(Player(learner, report), name, address)
        asyncio.run(
            client.play(silence, lambda: stopping() or totals["rounds"] >= (rounds or math.inf))
        )
    return {
        **{key: count - getattr(before, key) for key, count in asdict(learner.progress).items()},
        "wins": int(totals["won"]),
        "mean_score": totals["score"] / totals["scored"] if totals["scored"] else None,
        "turns": totals["turns"],
        "skipped_turns": totals["skipped_turns"],
        "total_rounds": learner.progress.rounds,
    }


@contextlib.contextmanager
def _borrowed_interpreter() -> Iterator[None]:
    """The package takes over stdout and stderr, to show them in the GUI's console for the bot."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        with contextlib.redirect_stdout(sys.stdout), contextlib.redirect_stderr(sys.stderr):
            yield
    finally:
        sys.setswitchinterval(interval)
