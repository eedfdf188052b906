"""A position as the seat to act sees it: its legal actions, observation, rewards and result."""

from __future__ import annotations

import binascii
import itertools
import math
import random
import sys
from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from harnesses.declaration import (
    DTYPES,
    MAX_DECISIONS,
    Declaration,
    Field,
    listing,
    number,
    of_dtype,
    table,
    text,
    whole,
    wrong,
)
from harnesses.errors import Violation

BY_SEAT = "one for each seat"
#: So that a whole game's rewards still add up to a float32.
MAX_REWARD = 1e27


@dataclass(slots=True)
class Listed:
    """Whole actions: numbers, or any JSON values where the game declares no actions."""

    actions: list[Any]

    def __contains__(self, action: object) -> bool:
        return action in self.actions

    def only(self) -> list[Any]:
        """The action if just one is legal, and otherwise nothing."""
        return self.actions if len(self.actions) == 1 else []

    def sample(self, rng: random.Random) -> Any:
        return rng.choice(self.actions)


@dataclass(slots=True)
class Factored:
    """For each component its values, or those for each value of the one that it depends on."""

    parts: list[list[int] | dict[int, list[int]]]
    depends_on: Mapping[int, int]
    #: As in `Declaration`.
    continuous: tuple[tuple[float, float], ...] = ()

    def values(self, component: int, earlier: list[Any] | tuple[Any, ...]) -> list[int]:
        part = self.parts[component]
        return part[earlier[self.depends_on[component]]] if isinstance(part, dict) else part

    def __contains__(self, action: object) -> bool:
        count = len(self.parts)
        if not isinstance(action, list | tuple) or len(action) != count + len(self.continuous):
            return False
        return all(action[index] in self.values(index, action) for index in range(count)) and all(
            type(real) in (int, float) and low <= real <= high
            for real, (low, high) in zip(action[count:], self.continuous, strict=True)
        )

    def only(self) -> list[Any]:
        action: list[int] = []
        for component in range(len(self.parts)):
            if len(values := self.values(component, action)) > 1:
                return []
            action += values
        return [] if self.continuous else [action]

    def sample(self, rng: random.Random) -> Any:
        action: list[int] = []
        for component in range(len(self.parts)):
            action.append(rng.choice(self.values(component, action)))
        return action + [min(rng.uniform(low, high), high) for low, high in self.continuous]


Legal = Listed | Factored


def every_value(part: list[int] | dict[int, list[int]]) -> list[int]:
    """The values of a component that some legal action has."""
    return sorted(set().union(*part.values())) if isinstance(part, dict) else part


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
        legal=Listed([]) if result else _read_legal(raw.get("legal"), game),
        rewards=rewards,
        result=result,
        turn=None if turn is None else whole(turn, "view.turn", 0, MAX_DECISIONS),
        stats={name: number(stats[name], f"view.stats.{name}") for name in stats},
        text=None if shown is None else text(shown, "view.text"),
        events=[] if events is None else listing(events, "events"),
        raw=raw,
    )


def _read_legal(legal: Any, game: Declaration) -> Legal:
    if game.actions == ():
        if legal not in (None, []):
            raise _masks_continuous()
        return Factored([], {}, game.continuous)
    if legal is None or legal == []:
        raise _nothing_legal("view.legal")
    if game.actions is None:
        return Listed(listing(legal, "view.legal"))
    if isinstance(game.actions, int):
        if game.continuous and isinstance(legal, list) and isinstance(legal[-1], list):
            raise _masks_continuous()
        values = _read_values(legal, "view.legal", game.actions)
        return Factored([values], {}, game.continuous) if game.continuous else Listed(values)
    if game.continuous and len(listing(legal, "view.legal")) > len(game.actions):
        raise _masks_continuous()
    listing(legal, "view.legal", len(game.actions), "one for each component")
    parts: list[list[int] | dict[int, list[int]]] = []
    for component, (part, size) in enumerate(zip(legal, game.actions, strict=True)):
        place = f"view.legal[{component}]"
        if component in game.depends_on and isinstance(part, dict):
            rows, reachable = table(part, place), every_value(parts[game.depends_on[component]])
            parts.append(
                {n: _read_values(rows.get(str(n), []), f'{place}["{n}"]', size) for n in reachable}
            )
        else:
            parts.append(_read_values(part, place, size))
    return Factored(parts, game.depends_on, game.continuous)


def _masks_continuous() -> Violation:
    return Violation(
        "sent a view.legal that covers continuous numbers, which cannot be masked. List only the "
        "values of what game.actions declares, or with no such actions leave it out."
    )


def _read_values(values: Any, place: str, size: int) -> list[int]:
    if not listing(values, place):
        raise _nothing_legal(place)
    if set(map(type, values)) != {int} or min(values) < 0 or max(values) >= size:
        values = [whole(value, f"an action in {place}", 0, size - 1) for value in values]
    return list(dict.fromkeys(values))


def _nothing_legal(place: str) -> Violation:
    return Violation(
        f"offered no legal action in {place}, though the game has no result. Offer one, such as a "
        "pass, or end the game."
    )


def read_observation(view: View, game: Declaration) -> dict[str, array]:
    """Each declared field's numbers in row-major order, whose bounds are not yet checked.

    It is empty if the game declares no fields, or has ended and sent none.
    """
    sent, fields = view.raw.get("observation"), game.observation
    if not fields or (view.over and sent is None):
        return {}
    sent = table(sent, "view.observation", fields)
    return {name: _read_numbers(sent.get(name), name, fields[name]) for name in fields}


def check_bounds(numbers: array, name: str, field: Field) -> None:
    lows, highs = (
        bound if isinstance(bound, tuple) else itertools.repeat(bound)
        for bound in (field.low, field.high)
    )
    for index, (value, low, high) in enumerate(zip(numbers, lows, highs, strict=False)):
        if numbers.typecode == "f":
            low, high = array("f", (low, high))
        if not (low <= value <= high and math.isfinite(value)):
            place = f"number {index} of view.observation.{name}"
            raise wrong(place, value, f"finite, and from {low:g} to {high:g} as it is declared")


def _read_numbers(sent: Any, name: str, field: Field) -> array:
    place, code = f"view.observation.{name}", DTYPES[field.dtype][0]
    if isinstance(sent, str):
        numbers = _unpack(sent, place, code)
    elif isinstance(sent, list):
        flat = _flatten(sent, place, field.shape)
        try:
            numbers = array(code, flat)
        except (TypeError, OverflowError):
            numbers = array(code, [of_dtype(n, f"one of {place}", field.dtype) for n in flat])
    else:
        raise wrong(place, sent, "an array of numbers, or base64")
    if len(numbers) != field.size:
        raise Violation(
            f"sent {len(numbers)} numbers in {place}, whose shape {list(field.shape)} holds "
            f"{field.size}. Correct one of the two."
        )
    return numbers


def _flatten(sent: list[Any], place: str, shape: tuple[int, ...]) -> list[Any]:
    for size in shape[1:]:
        if not sent or not isinstance(sent[0], list):
            break
        if set(map(type, sent)) != {list} or set(map(len, sent)) != {size}:
            raise wrong(place, sent, f"flat, or nested in the shape {list(shape)}")
        sent = list(itertools.chain.from_iterable(sent))
    return sent


def _unpack(sent: str, place: str, code: str) -> array:
    try:
        numbers = array(code, binascii.a2b_base64(sent, strict_mode=True))
    except ValueError:
        raise wrong(place, sent, "base64 of whole little-endian numbers") from None
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers
