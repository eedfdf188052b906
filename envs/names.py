"""Finds a card, a relic or the like by its name, as people type it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Generic, TypeVar

from envs.errors import unknown

T = TypeVar("T")
#: Fewer letters than this are not taken for the start of a word.
MIN_PART_LENGTH = 3


class NameIndex(Generic[T]):
    """Case, spacing, punctuation and a leading "The" do not count, and & is "and". A + counts."""

    def __init__(self, kind: str, rows: Iterable[tuple[str, str, T]]) -> None:
        """A row is the name that players know, the engine's id, and what they stand for."""
        rows = list(rows)
        self._kind = kind
        self._rows = {name: value for name, _, value in rows}
        self._values: dict[str, T] = {}
        # Later spellings win, so that a name is never taken for another row's id.
        for spellings in (
            [(_without_article(name), value) for name, _, value in rows],
            [(engine_id, value) for _, engine_id, value in rows],
            [(name, value) for name, _, value in rows],
        ):
            self._values |= {_plain(spelling): value for spelling, value in spellings}

    @property
    def names(self) -> list[str]:
        return [*self._rows]

    def find(self, name: object) -> T:
        if (value := self.get(name)) is None:
            raise unknown(self._kind, name, self._rows)
        return value

    def get(self, name: object) -> T | None:
        for spelling in (name, _without_article(name)) if isinstance(name, str) else ():
            if _plain(spelling) in self._values:
                return self._values[_plain(spelling)]
        return None

    def holding(self, part: str) -> dict[str, T]:
        """The rows whose names have all of its words or, failing that, words that start so."""
        typed = _words(part)
        if sum(map(len, typed)) < MIN_PART_LENGTH:
            return {}
        whole = {name: row for name, row in self._rows.items() if {*typed} <= {*_words(name)}}
        return whole or {
            name: row
            for name, row in self._rows.items()
            if all(any(word.startswith(start) for word in _words(name)) for start in typed)
        }


@lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    return tuple(filter(None, map(_plain, re.split(r"[\s_(),-]+", _without_article(name)))))


def _without_article(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip().removeprefix("the ")


def _plain(name: str) -> str:
    return "".join(
        each
        for each in unicodedata.normalize("NFKC", name).casefold().replace("&", "and")
        if each.isalnum() or each == "*" or unicodedata.category(each) in ("Sm", "So")
    )
