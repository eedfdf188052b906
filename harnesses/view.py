"""A position, as the seat to act sees it."""

from __future__ import annotations

from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from harnesses.declaration import MAX_DECISIONS, Declaration
from harnesses.legal import Legal, Listed, read_legal
from harnesses.reading import listing, number, table, text, whole, wrong

BY_SEAT = "one for each seat"
#: So that a whole game's rewards still add up to a float32.
MAX_REWARD = 1e27


@dataclass(slots=True)
class View:
    #: The seat to act. Once the game is over, the seat whose observation this is, if it has one.
    seat: int
    #: Has `in`, `sample(rng)` and `only()`. Empty once the game is over.
    legal: Legal
    #: By seat: what the action that led here paid.
    rewards: tuple[float, ...]
    #: By seat, once the game is over: 1 for a win, -1 for a loss, otherwise 0.
    result: tuple[int, ...] | None
    turn: int | None
    stats: Mapping[str, float]
    #: The position for people, which a reply to `view` may hold.
    text: str | None
    events: list[Any]
    #: The view as the game sent it, with `observation` and any keys of the game's own.
    raw: dict[str, Any]
    #: Each declared field's numbers in row-major order, which a `Client` fills in.
    observation: Mapping[str, array] = field(default_factory=dict)

    @property
    def over(self) -> bool:
        return self.result is not None


def read_view(reply: Mapping[str, Any], game: Declaration) -> View:
    if not isinstance(raw := reply.get("view"), dict):
        raise wrong("view", raw, "an object")
    seat, result, rewards = raw.get("seat"), raw.get("result"), raw.get("rewards")
    turn, stats, shown = raw.get("turn"), raw.get("stats"), raw.get("text")
    if seat is None and (game.seats == 1 or result is not None):
        seat = 0
    if result is not None:
        listing(result, "view.result", game.seats, BY_SEAT)
        result = tuple(whole(each, "one of view.result", -1, 1) for each in result)
    if rewards is None:
        rewards = tuple(map(float, result)) if result else (0.0,) * game.seats
    else:
        listing(rewards, "view.rewards", game.seats, BY_SEAT)
        rewards = tuple(number(each, "one of view.rewards", MAX_REWARD) for each in rewards)
    stats = {} if stats is None else table(stats, "view.stats", game.stats)
    events = reply.get("events")
    return View(
        seat=whole(seat, "view.seat", 0, game.seats - 1),
        legal=Listed([]) if result else read_legal(raw.get("legal"), game),
        rewards=rewards,
        result=result,
        turn=None if turn is None else whole(turn, "view.turn", 0, MAX_DECISIONS),
        stats={name: number(stats[name], f"view.stats.{name}") for name in stats},
        text=None if shown is None else text(shown, "view.text"),
        events=[] if events is None else listing(events, "events"),
        raw=raw,
    )
