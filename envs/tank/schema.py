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

# tank/Duel-v0 and tank/Melee-v0.
FEATURES: tuple[str, ...] = tuple(native.features)
TURNS_PER_STEP: int = native.turns_per_step
REWARD_WEIGHTS = {"win": 0.5, "loss": -0.5, "dealt": 0.015, "taken": -0.02, "fired": -0.005}

# tank/Duel-v1. Its named features are followed by a table, with a row for each move or aim.
BATTLE_FEATURES: tuple[str, ...] = tuple(native.duel_features)
MOVE_COLUMNS: tuple[str, ...] = tuple(native.move_features)
AIM_COLUMNS: tuple[str, ...] = tuple(native.aim_features)
MOVES, AIMS = len(native.duel_moves), len(native.duel_factors)
BATTLE_SIZE = len(BATTLE_FEATURES) + MOVES * len(MOVE_COLUMNS)
BATTLE_TURNS_PER_STEP: int = native.duel_turns_per_step
BATTLE_REWARD_WEIGHTS = {"win": 1.0, "loss": -1.0, "dealt": 0.02, "taken": -0.016, "fired": -0.005}


def seat_spec(seats: int = 1, max_decisions: int = native.Batch2.decision_cap) -> Spec:
    features = spaces.Box(-1, 1, (len(FEATURES),), np.float32)
    core = native.Batch2 if seats <= 2 else native.Batch4
    return native_spec(core, features, seats=seats, max_decisions=max_decisions)


def battle_spec(seats: int = 1, max_decisions: int = native.BattleBatch.decision_cap) -> Spec:
    return native_spec(
        native.BattleBatch,
        spaces.Box(-1, 1, (BATTLE_SIZE,), np.float32),
        seats=seats,
        max_decisions=max_decisions,
        routes=tuple(native.duel_decisions),
        round_term="win",
    )


def read_turns_per_step(turns: object) -> int:
    return whole_number("turns_per_step", turns, 1, native.most_turns_per_step)


def named_features(observations: np.ndarray) -> dict[str, Any]:
    """Views by name of observations [..., feature], in either layout."""
    columns = np.moveaxis(observations, -1, 0)
    if len(columns) == len(FEATURES):
        return dict(zip(FEATURES, columns, strict=True))
    table = observations[..., len(BATTLE_FEATURES) :].reshape(*observations.shape[:-1], MOVES, -1)
    table = np.moveaxis(table, -1, 0)
    return dict(zip(BATTLE_FEATURES, columns, strict=False)) | {
        "moves": dict(zip(MOVE_COLUMNS, table, strict=True)),
        "aims": dict(zip(AIM_COLUMNS, table[..., :AIMS], strict=True)),
    }


def decode_observation(observation: Any) -> dict[str, Any]:
    """An observation's features by name. tank/Duel-v1's has `moves` or `aims`, by column."""
    values = np.asarray(observation)
    if values.shape not in ((len(FEATURES),), (BATTLE_SIZE,)) or values.dtype.kind not in "iuf":
        raise SparringError(
            f"That is no tank observation. Pass its {BATTLE_SIZE} numbers, or the {len(FEATURES)} "
            "of a v0 env."
        )
    named = named_features(values)
    named.pop("moves" if named.get("battle.shooting") else "aims", None)
    return {name: each if isinstance(each, dict) else each.item() for name, each in named.items()}


def decode_action(action: Any, observation: Any = None) -> dict[str, Any]:
    """An action's `move`, `aim` and `power`, which is 0 to hold fire.

    For tank/Duel-v1, pass the observation too. It then has just the parts that were being decided.
    """
    shooting = (
        None if observation is None else decode_observation(observation).get("battle.shooting")
    )
    spec = seat_spec() if shooting is None else battle_spec()
    move, aim, power = read_actions(spec, action, ()).tolist()
    if move >= spec.components[0]:
        raise SparringError("That action hands over to a script, so it has no parts.")
    if shooting is None:
        return {"move": native.moves[move], "aim": native.aims[aim], "power": native.powers[power]}
    if shooting:
        return {"aim": native.duel_factors[aim], "power": native.duel_powers[power]}
    return {"move": native.duel_moves[move]}
