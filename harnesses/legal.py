"""A view's legal actions, in each of the three ways that a game can give them."""

from __future__ import annotations

import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from harnesses.declaration import Declaration
from harnesses.errors import Violation
from harnesses.reading import listing, table, whole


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

    def values(self, component: int, earlier: list[Any] | tuple[Any, ...]) -> list[int]:
        part = self.parts[component]
        return part[earlier[self.depends_on[component]]] if isinstance(part, dict) else part

    def __contains__(self, action: object) -> bool:
        if not isinstance(action, list | tuple) or len(action) != len(self.parts):
            return False
        return all(value in self.values(index, action) for index, value in enumerate(action))

    def only(self) -> list[Any]:
        action: list[int] = []
        for component in range(len(self.parts)):
            if len(values := self.values(component, action)) > 1:
                return []
            action += values
        return [action]

    def sample(self, rng: random.Random) -> Any:
        action: list[int] = []
        for component in range(len(self.parts)):
            action.append(rng.choice(self.values(component, action)))
        return action


Legal = Listed | Factored


def every_value(part: list[int] | dict[int, list[int]]) -> list[int]:
    """The values of a component that some legal action has."""
    return sorted(set().union(*part.values())) if isinstance(part, dict) else part


def read_legal(legal: Any, game: Declaration) -> Legal:
    if legal is None or legal == []:
        raise _nothing_legal("view.legal")
    if game.actions is None:
        return Listed(listing(legal, "view.legal"))
    if isinstance(game.actions, int):
        return Listed(_read_values(legal, "view.legal", game.actions))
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
    return Factored(parts, game.depends_on)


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
