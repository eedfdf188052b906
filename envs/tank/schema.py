"""What a tank sees, does and is paid for, in the envs and on a server alike."""

from __future__ import annotations

from typing import Any

import numpy as np
from _sparring_native import tank as native
from gymnasium import spaces

from envs.errors import SparringError, whole_number
from envs.masks import read_actions
from envs.native import native_spec
from envs.spec import Spec

SAMPLE_BOTS: tuple[str, ...] = tuple(native.samples)
FEATURES: tuple[str, ...] = tuple(native.features)
TURNS_PER_STEP = 4
REWARD_WEIGHTS = {"win": 0.5, "loss": -0.5, "dealt": 0.015, "taken": -0.02, "fired": -0.005}


def seat_spec(seats: int = 1, max_decisions: int = native.Batch2.decision_cap) -> Spec:
    features = spaces.Box(-1, 1, (len(FEATURES),), np.float32)
    return native_spec(native.Batch2, features, seats=seats, max_decisions=max_decisions)


def read_turns_per_step(turns: object) -> int:
    return whole_number("turns_per_step", turns, 1, native.most_turns_per_step)


def decode_observation(observation: Any) -> dict[str, float]:
    """An observation's features by name."""
    values = np.asarray(observation)
    if values.shape != (len(FEATURES),) or values.dtype.kind not in "iuf":
        raise SparringError(f"That is no tank observation. Pass its {len(FEATURES)} numbers.")
    return dict(zip(FEATURES, values.tolist(), strict=True))


def decode_action(action: Any) -> dict[str, Any]:
    """An action's `move`, `aim` and `power`, which is 0 to hold fire."""
    move, aim, power = read_actions(seat_spec(), action, ()).tolist()
    if move >= len(native.moves):
        raise SparringError("That action hands over to a sample bot, so it has no parts.")
    return {"move": native.moves[move], "aim": native.aims[aim], "power": native.powers[power]}
