"""What a game's module `play` may give `evaluation.play`.

Any game is played through its env, by the names of its actions. For that, the module may have
`PAGES`, functions of the batch by the word that shows them, and `question(batch, seat, chosen)`,
which asks for an action's next component. Or it has a `TextGame`, to be played in the env's place.
Its `read_game_seed(text)` gives the env's seed for one that is written as the game writes them.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from envs.pictures import Picture


@dataclass(frozen=True)
class Menu:
    """A screen, and the choices of which a person picks from `least` to `most`."""

    text: str
    labels: Sequence[str]
    least: int = 1
    most: int = 1
    #: Indexes of labels that hold a place but cannot be picked.
    barred: frozenset[int] = frozenset()


class TextGame(Protocol):
    """Made as `TextGame(seed, **options)`. A seed of None is a random one."""

    title: str
    #: What a person may look at without making a move, by the word that shows it.
    pages: Mapping[str, Callable[[], str]]

    def overview(self) -> str:
        """What the seed lays out, before any move."""

    def menu(self) -> Menu | None:
        """The next decision, or None once the game is over."""

    def choose(self, picks: list[int]) -> None:
        """Takes indexes into the menu's labels."""

    def ending(self) -> str: ...


@runtime_checkable
class WholeGame(TextGame, Protocol):
    """A game for one that holds more than its env does, and so is recorded in the env's place."""

    #: What makes this game again, as `seed`.
    seed_text: str

    def picture(self) -> Picture: ...

    def outcome(self) -> Literal[-1, 0, 1]:
        """1 once it is won, -1 once it is lost, and otherwise 0."""
