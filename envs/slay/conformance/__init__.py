"""Replays reference traces, and recordings of the real game, through the engine."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from envs.conformance import Verdict, replaying
from envs.errors import SparringError, unknown
from envs.records import read_records
from envs.slay.conformance.fights import check_fight
from envs.slay.conformance.histories import check_history
from envs.slay.conformance.logs import check_log
from envs.slay.conformance.runs import check_generator, check_run, check_start

TIERS = ("starter", "act1", "full")

#: Each kind of record is known by a key that only it has.
CHECKS: dict[str, Callable[[dict[str, Any]], Verdict]] = {
    "java_shuffle_20": check_generator,
    "relic_pools": check_start,
    "setup": check_fight,
    "seed_played": check_history,
    "steps": check_run,
}


def check_file(
    path: str | Path, tiers: tuple[str, ...] = (), first_act: bool = False
) -> Iterator[Verdict]:
    """A verdict for each record of a file, whose kind is told from its content.

    `tiers` keeps only the fights of those tiers. `first_act` judges runs up to Act 2's start.
    """
    for tier in tiers:
        if tier not in TIERS:
            raise unknown("tier", tier, TIERS)
    records = read_records(path)
    for number, record in enumerate(records, 1):
        with replaying(path, number, "docs/reference/slay-rules.md"):
            if "_type" in record:
                yield check_log(chain([record], records))
                return
            if check := _check_for(record, tiers, first_act):
                yield check(record)


def _check_for(
    record: dict[str, Any], tiers: tuple[str, ...], first_act: bool
) -> Callable[[dict[str, Any]], Verdict] | None:
    check = next((check for key, check in CHECKS.items() if key in record), None)
    if check is None:
        raise SparringError("it is no generator vector, start, fight, run, log or run history")
    if check is check_fight and tiers and record.get("tier") not in tiers:
        return None
    if check is check_run and first_act:
        return lambda run: check_run(run, last_act=1)
    return check
