"""The layout of slay/Run-v4's observation, read from the engine's own tables."""

from __future__ import annotations

import numpy as np
from _sparring_native.slay import macro as native

from envs.slay.schema import FEATURE, Field, feature_indices, record

#: The fields of each kind of record.
FIELDS = {kind: [Field(*row) for row in rows] for kind, rows in native.fields().items()}
#: What each index stands for, by the name of its field.
NAMES = {name: tuple(names) for name, names in native.names().items()}
ACTIONS: int = native.candidate_slots

PATH = np.dtype(
    [
        ("routes", FEATURE, (len(NAMES["route"]), len(NAMES["room"]))),
        ("nearest", FEATURE, len(NAMES["room"])),
        ("burning", FEATURE),
        ("flies", FEATURE),
    ]
)
#: `observation.view(LAYOUT)[..., 0]["candidates"]["gold"]` reads a field by name, with no copy.
LAYOUT = np.dtype(
    [
        ("run", record(FIELDS["run"])),
        ("deck", FEATURE, (len(NAMES["card"]), 2)),
        ("relics", FEATURE, len(NAMES["relic"])),
        ("potions", FEATURE, len(NAMES["potion"])),
        ("paths", PATH, 1 + native.columns),
        ("candidates", record(FIELDS["candidate"]), ACTIONS),
    ]
)
FEATURES = LAYOUT.itemsize // FEATURE.itemsize
#: Each feature's own index, by name: `INDEX["run"]["hp"]`.
INDEX = feature_indices(LAYOUT)
