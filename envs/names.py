"""Finds a card, a relic or the like by its name, as people type it."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from typing import Generic, TypeVar

from envs.errors import unknown

T = TypeVar("T")


class NameIndex(Generic[T]):
    """Case, spacing, punctuation and a leading "The" do not count, and & is "and". A + counts."""

    def __init__(self, kind: str, rows: Iterable[tuple[str, str, T]]) -> None:
        """A row is the name that players know, the engine's id, and what they stand for."""
        rows = list(rows)
        self._kind, self._names = kind, [name for name, _, _ in rows]
        self._values: dict[str, T] = {}
        # Later spellings win, so that a name is never taken for another row's id.
        for spellings in (
            [(_without_article(name), value) for name, _, value in rows],
            [(engine_id, value) for _, engine_id, value in rows],
            [(name, value) for name, _, value in rows],
        ):
            self._values |= {_plain(spelling): value for spelling, value in spellings}

    def find(self, name: object) -> T:
        for spelling in (name, _without_article(name)) if isinstance(name, str) else ():
            if _plain(spelling) in self._values:
                return self._values[_plain(spelling)]
        raise unknown(self._kind, name, self._names)


def _without_article(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip().removeprefix("the ")


def _plain(name: str) -> str:
    return "".join(
        each
        for each in unicodedata.normalize("NFKC", name).casefold().replace("&", "and")
        if each.isalnum() or each == "*" or unicodedata.category(each) in ("Sm", "So")
    )
