"""Kaggle's clock, and what counts as an action."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

from harnesses.programs import Fault

#: Kaggle's limits. Whatever a turn takes past its own time comes out of the game's overage.
TURN_SECONDS, OVERAGE_SECONDS = 1.0, 60.0

#: A Kaggle observation -> the action, and the seconds that choosing it took.
Mover = Callable[[dict[str, Any]], tuple[Any, float]]


@dataclass
class Competitor:
    """One agent in one game, on Kaggle's clock."""

    move: Mover
    overage: float = OVERAGE_SECONDS
    slowest_turn: float = 0.0
    overage_used: float = 0.0
    #: The last that it was asked to play.
    turn: int = 0
    #: Why it lost without finishing, if it did.
    forfeit: str | None = None

    def take_turn(self, observation: dict[str, Any]) -> list[Any]:
        """Its moves, or none if it forfeits."""
        left, seconds = self.overage - self.overage_used, 0.0
        self.turn = observation["step"]
        try:
            action, seconds = self.move({**observation, "remainingOverageTime": left})
            if seconds > TURN_SECONDS + left:
                raise Fault(f"timed out: it took {seconds:.1f} s with {left:.1f} s of overage left")
            return _checked_action(action)
        except Fault as fault:
            seconds = max(seconds, fault.seconds)
            self.forfeit = f"on turn {observation['step']}, {fault}"
            return []
        finally:
            self.slowest_turn = max(self.slowest_turn, seconds)
            self.overage_used += max(0.0, seconds - TURN_SECONDS)


def timed(agent: Callable[[dict[str, Any]], Any]) -> Mover:
    """For an agent that runs in this process."""

    def move(observation: dict[str, Any]) -> tuple[Any, float]:
        start = time.perf_counter()
        return agent(observation), time.perf_counter() - start

    return move


def _checked_action(action: Any) -> list[Any]:
    """Stricter than Kaggle, which drops most nonsense in silence and crashes on the rest."""
    if action is None:
        return []
    if not isinstance(action, list):
        raise Fault(f"returned {action!s:.100}, which is not a list of moves")
    for move in action:
        if not _is_move(move):
            raise Fault(f"returned the move {move!s:.100}, which is not [planet, angle, ships]")
    return action


def _is_move(move: Any) -> bool:
    if not (isinstance(move, list | tuple) and len(move) == 3):
        return False
    try:
        numbers = all(isinstance(part, Real) for part in move)
        return numbers and not math.isinf(move[1]) and math.isfinite(move[2])
    except OverflowError:
        return False
