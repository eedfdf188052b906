"""A run reviewed: its chance of winning floor by floor, and its costly choices and fights.

`sources` reads a file into a `Story`, and `judge` turns that into a `Review`.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from envs.errors import SparringError, whole_number
from envs.records import read_records
from evaluation.advisor.advisor import MAX_SEED, Advisor, checked_budget
from evaluation.advisor.review.result import Review
from harnesses.kinds import expand_home

__all__ = ["Review", "is_run", "review"]

FORMATS = ("sparring-replay", "sparring-slay-live")
MAX_NUMBER = 10**9


def is_run(source: Any) -> bool:
    """Whether it is a history, a replay or the live bot's log, and so no single position."""
    if isinstance(source, Mapping):
        record = inner if isinstance(inner := source.get("event"), Mapping) else source
        return "floor_reached" in record or source.get("format") in FORMATS or "by" in source
    if not isinstance(source, str | os.PathLike):
        return hasattr(source, "header") and hasattr(source, "ending")
    with suppress(SparringError, OSError, ValueError):
        if (path := expand_home(source)).suffix.lower() in (".run", ".replay"):
            return True
        return path.is_file() and is_run(next(read_records(path, errors="replace")))
    return False


def review(
    source: Any,
    advisor: Advisor | None = None,
    budget: float = 1.0,
    seed: int = 0,
    progress: Callable[[float], None] | None = None,
    final_act: int | None = None,
    number: int | None = None,
) -> Review:
    """Reviews a run by what its player could see at the time.

    Args:
        source: A `.run` file or its record, one of our replays or its file, or the live bot's log.
        advisor: One that has loaded its networks already.
        budget: Scales the work.
        seed: Of the futures that are imagined.
        progress: Is called with the share of the work that is done.
        final_act: 3, or 4 for the Heart. Unset, the goal that the run shows.
        number: Which run of a file that holds several, from 1. Unset, the last.
    """
    # Advice on a turn asks `is_run` first, and should not wait for these.
    from evaluation.advisor.review.judge import judge
    from evaluation.advisor.review.sources import read_story

    budget, seed = checked_budget(budget), whole_number("seed", seed, 0, MAX_SEED)
    final_act = None if final_act is None else whole_number("final_act", final_act, 3, 4)
    number = None if number is None else whole_number("number", number, 1, MAX_NUMBER)
    story = read_story(source, final_act, number)
    return judge(story, advisor or Advisor(), budget, seed, progress or (lambda share: None))
