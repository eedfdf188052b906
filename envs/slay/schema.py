"""The layout of slay/Combat-v2's observation and actions, read from the engine's own tables."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from _sparring_native.slay import env as native

FEATURE = np.dtype(np.int16)


class Field(NamedTuple):
    name: str
    #: The size to divide by for a network's input, or 0 for an index into `NAMES[name]`.
    typical: int
    meaning: str


#: The fields of each kind of record.
FIELDS = {record: [Field(*row) for row in rows] for record, rows in native.fields().items()}
#: What each index stands for, by the name of its field or block.
NAMES = {name: tuple(names) for name, names in native.names().items()}

HAND_SLOTS, MONSTER_SLOTS, POTION_SLOTS, CANDIDATE_SLOTS = native.capacities
FIRST_POTION, FIRST_DISCARD, END_TURN, FIRST_PICK, SKIP, FIRST_SUBSET, ACTIONS = native.actions
TARGETED_POTIONS = tuple(native.targeted_potions())
PILES = ("draw_pile", "discard_pile", "exhaust_pile")


def record(fields: list[Field], *more: tuple) -> np.dtype:
    return np.dtype([*((field.name, FEATURE) for field in fields), *more])


def feature_indices(layout: np.dtype) -> Any:
    return np.arange(layout.itemsize // FEATURE.itemsize, dtype=FEATURE).view(layout)[0]


MONSTER = record(FIELDS["monster"], ("powers", FEATURE, len(NAMES["monster_power"])))
CARD = record(FIELDS["card"], ("aims", record(FIELDS["aim"]), MONSTER_SLOTS))
#: `observation.view(LAYOUT)[..., 0]["hand"]["cost"]` reads a field by name, with no copy.
LAYOUT = np.dtype(
    [
        ("fight", record(FIELDS["fight"])),
        ("draw_summary", record(FIELDS["pile"])),
        ("discard_summary", record(FIELDS["pile"])),
        ("powers", FEATURE, len(NAMES["power"])),
        ("potions", FEATURE, POTION_SLOTS),
        ("relics", FEATURE, len(NAMES["relic"])),
        ("monsters", MONSTER, MONSTER_SLOTS),
        ("hand", CARD, HAND_SLOTS),
        ("candidates", record(FIELDS["candidate"]), CANDIDATE_SLOTS),
        *((pile, FEATURE, (len(NAMES["card"]), 2)) for pile in PILES),
    ]
)
FEATURES = LAYOUT.itemsize // FEATURE.itemsize
#: Each feature's own index, by name: `INDEX["fight"]["hp"]`.
INDEX = feature_indices(LAYOUT)


def block(name: str, layout: np.dtype = LAYOUT) -> slice:
    """Where one of a layout's blocks lies among the features."""
    assert layout.fields is not None
    kind, offset = layout.fields[name][:2]
    return slice(offset // FEATURE.itemsize, (offset + kind.itemsize) // FEATURE.itemsize)
