"""Reads any kind of run into a story."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, TypeVar

from envs.errors import SparringError
from envs.records import read_records
from evaluation.advisor.review.history import history_story
from evaluation.advisor.review.played import log_runs, log_story, replay_story
from evaluation.advisor.review.story import Story
from evaluation.live.slay import log
from evaluation.replays.replay import Replay, load_replay
from evaluation.replays.schema import FORMAT
from harnesses.kinds import expand_home

T = TypeVar("T")


def read_story(source: Any, final_act: int | None = None, number: int | None = None) -> Story:
    if isinstance(source, Replay):
        return replay_story(source, "This", final_act)
    if isinstance(source, Mapping):
        return history_story(source, "The record", final_act)
    if not isinstance(source, str | os.PathLike):
        raise SparringError(
            f"A {type(source).__name__} is no run. Give a file's path, or a replay."
        )
    path = os.fspath(source)
    # The game writes in the computer's own encoding. No id has a letter outside ASCII.
    records = read_records(path, errors="replace")
    first = next(records)
    if first.get("format") == FORMAT.name:
        return replay_story(load_replay(path), path, final_act)
    # A log that has been rotated starts with a decision.
    if first.get("format") == log.FORMAT.name or "by" in first:
        log.FORMAT.check(first.get("version", log.FORMAT.version), path)
        lines = (line for _, line in log.read_records(expand_home(path)) if isinstance(line, dict))
        messages, note = _one_of(log_runs(lines), number, path)
        story = log_story(messages, path, final_act)
    else:
        record, note = _one_of(chain([first], records), number, path)
        story = history_story(record, path, final_act)
    story.notes[:0] = note
    return story


def _one_of(runs: Iterable[T], number: int | None, path: str) -> tuple[T, list[str]]:
    """That run, or else the last, and a note if it is one of several."""
    count = 0
    found: list[T] = []
    for count, run in enumerate(runs, 1):
        found = [run] if number in (None, count) else found
    if not found:
        raise SparringError(
            f"{path} holds {count} run{'s' * (count != 1)}. "
            + (f"Give a --number from 1 to {count}." if count else "Give the log of a played one.")
        )
    others = f"The file holds {count} runs, and this is its last. --number chooses another."
    return found[0], [others] * (number is None and count > 1)
