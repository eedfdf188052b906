"""One reading of a history: the answers given to what it leaves unsaid, and the checks made."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self, TypeVar

from _sparring_native import slay

from envs.conformance import Difference

#: By the floor and the topic of a question.
Answers = dict[tuple[int, str], Any]
T = TypeVar("T")


class Stop(Exception):
    """The record has ended, or the engine has left it, so it cannot be followed any further."""


class Question(NamedTuple):
    key: tuple[int, str]
    other_answers: Sequence[Any]
    #: The reading as it stood at the start of that floor.
    checkpoint: Any


class Reading:
    """It stops at its first miss. With `past_misses` only that kind of check stops."""

    run: slay.Run

    def __init__(self, answers: Answers, past_misses: bool = False) -> None:
        self.answers, self.past_misses = answers, past_misses
        self.floor_number = 0
        self.checks: list[tuple[str, bool]] = []
        self.misses: dict[str, Difference] = {}
        #: Kinds of check that the record says too little about to go on with.
        self.dropped: set[str] = set()
        self.questions: list[Question] = []
        self.checkpoint = self._copy()

    def progress(self) -> tuple[bool, int, int]:
        return not self.misses, self.floor_number, len(self.checks)

    def with_other_answers(self) -> Iterator[Self]:
        """Readings that differ from this in one answer, each at the start of that floor."""
        for key, others, checkpoint in reversed(self.questions):
            for answer in others:
                other = checkpoint._copy()
                other.checkpoint = checkpoint
                other.answers = self.answers | {key: answer}
                yield other

    def _copy(self) -> Self:
        twin = copy.copy(self)
        for name in vars(self).keys() & {"run", "checks", "misses", "dropped", "questions"}:
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def _reach_floor(self, number: int) -> None:
        self.floor_number = number
        self.checkpoint = self._copy()

    def _ask(self, topic: str, possible: Sequence[T]) -> T:
        """The first of the possible answers is the likeliest."""
        key = (self.floor_number, topic)
        answer: T = self.answers.get(key, possible[0])
        if answer not in possible:  # it was given under another answer to an earlier question
            answer = possible[0]
        others = [other for other in possible if other != answer]
        self.questions.append(Question(key, others, self.checkpoint))
        return answer

    def _settle(self, topic: str) -> None:
        """The answers so far on this topic have been borne out."""
        self.questions = [each for each in self.questions if not each.key[1].startswith(topic)]

    def _check(self, kind: str, expected: Any, found: Any, or_if: bool = False) -> bool:
        """Notes whether the engine agrees with the record: they are equal, `or_if` holds."""
        agrees = bool(or_if or expected == found)
        if kind not in self.misses and kind not in self.dropped:
            self.checks.append((kind, agrees))
            if not agrees:
                self.misses[kind] = Difference(self.floor_number, kind, expected, found)
                if not self.past_misses:
                    raise Stop
        return agrees

    def _require(self, kind: str, expected: Any, found: Any, or_if: bool = False) -> None:
        if not self._check(kind, expected, found, or_if):
            raise Stop
