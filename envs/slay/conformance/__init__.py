"""Replays reference traces, and recordings of the real game, through the engine."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from envs.checks import check_known
from envs.conformance import Verdict, replaying
from envs.errors import SparringError
from envs.records import read_records
from envs.slay.conformance.fights import check_fight
from envs.slay.conformance.histories import check_history
from envs.slay.conformance.logs import check_log
from envs.slay.conformance.runs import check_generator, check_run, check_start
from envs.slay.content import LAST_ACT

TIERS = ("starter", "act1", "full")


def check_file(
    path: str | Path, tiers: tuple[str, ...] = (), first_act: bool = False
) -> Iterator[Verdict]:
    """A verdict for each record of a file, whose kind is told from its content.

    `tiers` keeps only the fights of those tiers. `first_act` judges runs up to Act 2's start.
    """
    check_known("tier", tiers, TIERS)
    records = read_records(path)
    for number, record in enumerate(records, 1):
        with replaying(path, number, "docs/reference/slay-rules.md"):
            # Each kind of record is known by a key that only it has.
            if "_type" in record:
                yield check_log(chain([record], records))
                return
            if "java_shuffle_20" in record:
                yield check_generator(record)
            elif "relic_pools" in record:
                yield check_start(record)
            elif "setup" in record:
                if not tiers or record.get("tier") in tiers:
                    yield check_fight(record)
            elif "seed_played" in record:
                yield check_history(record)
            elif "steps" in record:
                yield check_run(record, 1 if first_act else LAST_ACT)
            else:
                raise SparringError(
                    "it is no generator vector, start, fight, run, log or run history"
                )
