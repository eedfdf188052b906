"""The menus that a person plays by. `envs.game.Play` is what a game adds to them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from envs.pictures import Picture
from envs.story import Beat, Side


@dataclass(frozen=True)
class Menu:
    """A screen, and the choices of which a person picks from `least` to `most`."""

    text: str
    labels: Sequence[str]
    least: int = 1
    most: int = 1
    #: Indexes of labels that hold a place but cannot be picked.
    barred: frozenset[int] = frozenset()


#: Shows a menu, and returns the indexes that the person picked.
Ask = Callable[[Menu], list[int]]


class TextGame(Protocol):
    """A one-player game that covers more than its env does, so a person plays it instead.

    It is made as `TextGame(seed, **options)`. A seed of None is a random one.
    """

    title: str
    #: What to tell the person once, before the first move.
    preface: str
    #: What makes this game again, as `seed`.
    seed_text: str
    #: For a replay: see `envs.story.Teller`.
    side: Side
    chapter_name: str
    #: What a person may look at without making a move, by the word that shows it.
    pages: Mapping[str, Callable[[], str]]

    def overview(self) -> str:
        """What the seed lays out, before any move."""

    def menu(self) -> Menu | None:
        """The next decision, or None once the game is over."""

    def choose(self, picks: list[int]) -> None:
        """Takes indexes into the menu's labels."""

    def beat(self) -> Beat:
        """For a replay, which asks once in each position."""

    def picture(self, picks: list[int] | None = None) -> Picture:
        """Marked with what those picks from the menu touch."""

    def position(self) -> Any:
        """What the person sees, as `evaluation.advise` takes it for a hint."""

    def ending(self) -> str: ...

    def outcome(self) -> Literal[-1, 0, 1]:
        """1 once it is won, -1 once it is lost, and otherwise 0."""
