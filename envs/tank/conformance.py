"""Replays rounds that the real server recorded, from their start and intents alone."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from _sparring_native import tank as native

from envs.conformance import Difference, Verdict, first_difference, replaying
from envs.errors import SparringError
from envs.records import read_records
from harnesses.tank.rows import BOT, BULLET, INTENT, named, read_setup, with_named_bullets

TOLERANCE = 1e-9
FULL_TURN = 360
HEADINGS = ("direction", "gunDirection", "radarDirection")
SETUP_KEYS = ("arenaWidth", "arenaHeight", "gunCoolingRate", "maxInactivityTurns")

Record = Mapping[str, Any]


def check_file(
    path: str | Path, tiers: tuple[str, ...] = (), first_act: bool = False
) -> Iterator[Verdict]:
    """A verdict for each round of a file. A difference's `decision` is its turn."""
    if tiers or first_act:
        raise SparringError("A tank round has no tier or act. Leave out --tier and --first-act.")
    for number, record in enumerate(read_records(path), 1):
        with replaying(path, number, "docs/reference/tank.md"):
            verdict = Verdict(str(record.get("id", number)), check_round(record))
        yield verdict


def check_round(record: Record) -> Difference | None:
    engine, turns = start_round(record), record["turns"]
    if not turns:
        raise ValueError("it has no turns")
    for number, turn in enumerate(turns, 1):
        play_turn(engine, turn)
        found = {
            "turn": engine.turn,
            "bots": engine.bots(),
            "bullets": engine.bullets(),
            "events": engine.events(),
            "inactivity": engine.inactivity,
        }
        expected = _named_turn(turn) | {"over": number == len(turns)}
        if difference := _differ(expected, _named_turn(found) | {"over": engine.over}, number):
            return difference
    ids = sorted(row[0] for row in record["start"])
    scores = [{"id": each, "rank": engine.rank(each), **engine.score(each)} for each in ids]
    return _differ(
        {
            "scores": sorted(record["scores"], key=lambda score: score["id"]),
            "winners": sorted(record["winners"]),
        },
        {"scores": scores, "winners": [each for each in ids if engine.rank(each) == 1]},
        len(turns),
    )


def start_round(record: Record, seed: int = 0) -> Any:
    engine = native.Round(read_setup(*(record["setup"][key] for key in SETUP_KEYS)), seed)
    for row in record["start"]:
        engine.add(tuple(row), named(BOT, row)["id"] in record["droids"])
    return engine


def play_turn(engine: Any, turn: Record) -> None:
    for row in turn["intents"]:
        engine.intend(named(("id", *INTENT), row)["id"], tuple(row[1:]))
    for event in turn["events"]:
        if event["type"] == "BulletFiredEvent":
            _follow_fire_assist(engine, named(BULLET, event["bullet"]))
    engine.play_turn()


def _follow_fire_assist(engine: Any, shot: Record) -> None:
    """Of the engine's own scans, picks the one that the recorded shot points at most nearly."""
    scans = [event for event in engine.events() if event.get("scannedByBotId") == shot["ownerId"]]

    def miss(scan: Record) -> float:
        bearing = math.degrees(math.atan2(scan["y"] - shot["y"], scan["x"] - shot["x"]))
        return abs(math.remainder(bearing - shot["direction"], FULL_TURN))

    if len(scans) > 1:
        chosen = min(scans, key=miss)
        engine.assist_towards(shot["ownerId"], chosen["x"], chosen["y"])


def _named_turn(turn: Record) -> dict[str, Any]:
    def by_id(fields: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[dict[str, Any]]:
        return sorted((named(fields, row) for row in rows), key=lambda row: row[fields[0]])

    return {
        "turn": turn["turn"],
        "bots": by_id(BOT, turn["bots"]),
        "bullets": by_id(BULLET, turn["bullets"]),
        "events": [with_named_bullets(event) for event in turn["events"]],
        "inactivity": turn["inactivity"],
    }


def _differ(expected: Record, found: Record, turn: int) -> Difference | None:
    return first_difference(expected, found, turn, close=_close)


def _close(expected: Any, found: Any, field: str) -> bool:
    if not isinstance(found, float) or type(expected) not in (int, float):
        return False
    apart = abs(expected - found)
    # A heading a hair under 0 is stored as a hair under 360.
    return apart <= TOLERANCE or (field.endswith(HEADINGS) and abs(apart - FULL_TURN) <= TOLERANCE)
