"""Keeps the bot from going round in circles, on any screen."""

from __future__ import annotations

from collections import Counter
from typing import Any

from evaluation.live.slay.commands import items, part

#: How often one command may answer one state. Match and Keep's five tries can all look alike.
MAX_REPEATS, MAX_WAITS = 5, 20
#: Commands in one turn of a fight, or between the fights of a floor. A circle need not repeat.
MAX_IN_A_TURN = 1000
VOLATILE = ("uuid", "is_playable")


def _without_volatile(value: Any) -> Any:
    if isinstance(value, dict):
        return [_without_volatile(value[key]) for key in sorted(value) if key not in VOLATILE]
    return [_without_volatile(item) for item in value] if isinstance(value, list) else value


def _digest(state: dict[str, Any]) -> int:
    fight = part(state, "combat_state")
    seen = [state.get(key) for key in ("screen_type", "choice_list", "current_hp", "gold")]
    seen += [state.get("potions"), len(items(state, "deck")), len(items(state, "relics"))]
    seen += [_without_volatile(state.get("screen_state")), fight.get("player")]
    seen += [fight.get("monsters"), len(items(fight, "draw_pile"))]
    seen += [[part(card).get(key) for key in ("id", "cost")] for card in items(fight, "hand")]
    return hash(repr(seen))


class Guard:
    def __init__(self) -> None:
        self._turn = ""
        self._state = 0
        self._sent: Counter[tuple[int, str]] = Counter()
        self._total = 0
        self._last: tuple[int, str] | None = None

    def see(self, state: dict[str, Any]) -> None:
        turn = repr((state.get("floor"), part(state, "combat_state").get("turn")))
        if turn != self._turn:
            self._turn, self._total = turn, 0
            self._sent.clear()
        self._state, self._last = _digest(state), None

    def overrun(self) -> bool:
        """Whether the turn has gone on for so long that it must simply be left."""
        return self._total >= MAX_IN_A_TURN

    def allows(self, command: str) -> bool:
        if self._total >= 2 * MAX_IN_A_TURN or (self.overrun() and command.startswith("play")):
            return False
        most = MAX_WAITS if command.startswith("wait") else MAX_REPEATS
        return self._sent[self._state, command] < most

    def record(self, command: str) -> None:
        self._last = (self._state, command)
        self._sent[self._last] += 1
        self._total += 1

    def forbid_last(self) -> None:
        """The game refused or ignored the last command, so that state will not get it again."""
        if self._last and not self._last[1].startswith("wait"):
            self._sent[self._last] = MAX_REPEATS
