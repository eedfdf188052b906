"""The rows in which the engine and recorded rounds hold bots, bullets and intents, and a setup.

Fields have the protocol's names.
"""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from _sparring_native import tank as native

from harnesses.errors import SparringError, whole_number

#: The server's defaults.
GUN_COOLING, INACTIVITY_TURNS = 0.1, 450
MAX_INACTIVITY_TURNS = 2**31 - 1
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


def read_setup(width: Any, height: Any, gun_cooling: Any, inactivity_turns: Any) -> Any:
    """The engine's `Setup`, within the limits that the server sets."""
    slowest, fastest = native.cooling_rates
    is_number = isinstance(gun_cooling, Real) and not isinstance(gun_cooling, bool)
    if not (is_number and slowest <= gun_cooling <= fastest):
        raise SparringError(
            f"gun_cooling is {gun_cooling!r}. Use a number from {slowest:g} to {fastest:g}."
        )
    return native.Setup(
        whole_number("width", width, *native.sides),
        whole_number("height", height, *native.sides),
        float(gun_cooling),
        whole_number("inactivity_turns", inactivity_turns, 0, MAX_INACTIVITY_TURNS),
    )
