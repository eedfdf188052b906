"""Waits on many harnesses at once, and leaves a slow one behind."""

from __future__ import annotations

import time
from collections.abc import Sequence

from envs.harness.slot import Slot
from harnesses.connection import GLANCE_SECONDS, with_output

#: The least silence after which those that have yet to answer are left for a later step.
MIN_PATIENCE_SECONDS = 0.002
#: The silence is this many times what the typical harness took over its last answer.
PATIENCE_FACTOR = 2


def wait_for_all(slots: Sequence[Slot]) -> None:
    while waiting := [slot for slot in slots if slot.waiting]:
        _listen(waiting, GLANCE_SECONDS)


def wait_for_most(asked: Sequence[Slot], late: Sequence[Slot], everyone: Sequence[Slot]) -> None:
    """Waits for those just `asked` while answers keep coming, and for the `late` only if idle."""
    if not asked:
        if late:
            _listen(late, GLANCE_SECONDS)
        return
    if late:
        _listen(late, 0)
    patience, heard = _patience(everyone), time.monotonic()
    while waiting := [slot for slot in asked if slot.waiting]:
        if (left := heard + patience - time.monotonic()) <= 0:
            return
        if _listen(waiting, left):
            heard = time.monotonic()


def _patience(everyone: Sequence[Slot]) -> float:
    taken = sorted(slot.answer_seconds for slot in everyone)
    typical = taken[(len(taken) - 1) // 2]
    return min(max(PATIENCE_FACTOR * typical, MIN_PATIENCE_SECONDS), GLANCE_SECONDS)


def _listen(slots: Sequence[Slot], seconds: float) -> bool:
    """Whether any has finished waiting."""
    talking = set(with_output((slot.talk for slot in slots if slot.talk), seconds))
    for slot in slots:
        slot.advance(slot.talk in talking)
    return not all(slot.waiting for slot in slots)
