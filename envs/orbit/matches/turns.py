"""One seat's turn: its time, and whether what it returned is an action."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

from envs.matches import Seat

#: Kaggle's limits. Whatever a turn takes past its own time comes out of the game's overage.
TURN_SECONDS, OVERAGE_SECONDS = 1.0, 60.0
MAX_REASON_LENGTH = 300

#: A Kaggle observation -> the action, and the seconds that choosing it took.
Mover = Callable[[dict[str, Any]], tuple[Any, float]]


class Forfeit(Exception):
    """A seat has lost by its own fault. The message reads on from the agent's name."""

    def __init__(self, reason: str, seconds: float = 0.0) -> None:
        super().__init__(reason)
        self.seconds = seconds


def take_turn(move: Mover, observation: dict[str, Any], seat: Seat, overage: float) -> list[Any]:
    """The seat's action. Its time, and any forfeit, are entered in `seat`."""
    left, seconds = overage - seat.overage_used, 0.0
    try:
        action, seconds = move({**observation, "remainingOverageTime": left})
        if seconds > TURN_SECONDS + left:
            raise Forfeit(f"timed out: it took {seconds:.1f} s with {left:.1f} s of overage left")
        return checked_action(action)
    except Forfeit as forfeit:
        seconds = max(seconds, forfeit.seconds)
        # The reason may quote the agent, which must not get to play with the user's terminal.
        reason = "".join(char if char.isprintable() else " " for char in str(forfeit))
        seat.forfeit = f"on turn {observation['step']}, {reason[:MAX_REASON_LENGTH]}"
        return []
    finally:
        seat.slowest_turn = max(seat.slowest_turn, seconds)
        seat.overage_used += max(0.0, seconds - TURN_SECONDS)


def checked_action(action: Any) -> list[Any]:
    """Stricter than Kaggle, which drops most nonsense in silence and crashes on the rest."""
    if action is None:
        return []
    if not isinstance(action, list):
        raise Forfeit(f"returned {action!s:.100}, which is not a list of moves")
    for move in action:
        if not _is_move(move):
            raise Forfeit(f"returned the move {move!s:.100}, which is not [planet, angle, ships]")
    return action


def _is_move(move: Any) -> bool:
    if not (isinstance(move, list | tuple) and len(move) == 3):
        return False
    try:
        numbers = all(isinstance(part, Real) for part in move)
        return numbers and not math.isinf(move[1]) and math.isfinite(move[2])
    except OverflowError:
        return False
