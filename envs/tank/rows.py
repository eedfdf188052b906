"""The rows in which the engine, and a recorded round, hold bots, bullets and intents.

Fields have the protocol's names.
"""

from collections.abc import Mapping, Sequence
from typing import Any

BOT = (
    "id",
    "energy",
    "x",
    "y",
    "direction",
    "gunDirection",
    "radarDirection",
    "radarSweep",
    "speed",
    "turnRate",
    "gunTurnRate",
    "radarTurnRate",
    "gunHeat",
)
BULLET = ("bulletId", "ownerId", "power", "x", "y", "direction")
#: Each field, with what it is when an intent leaves it out.
INTENT = {
    "targetSpeed": 0.0,
    "turnRate": 0.0,
    "gunTurnRate": 0.0,
    "radarTurnRate": 0.0,
    "firepower": 0.0,
    "adjustGunForBodyTurn": False,
    "adjustRadarForBodyTurn": False,
    "adjustRadarForGunTurn": False,
    "rescan": False,
    "fireAssist": True,
}
#: The keys of an event whose values are bullets.
BULLET_KEYS = ("bullet", "hitBullet")


def named(fields: Sequence[str], row: Sequence[Any]) -> dict[str, Any]:
    if len(row) != len(fields):
        raise ValueError(
            f"a row has {len(row)} values, not the {len(fields)} of {fields[0]} to {fields[-1]}"
        )
    return dict(zip(fields, row, strict=True))


def with_named_bullets(event: Mapping[str, Any]) -> dict[str, Any]:
    return {**event, **{key: named(BULLET, event[key]) for key in BULLET_KEYS if key in event}}
