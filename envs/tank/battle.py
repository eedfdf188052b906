"""tank/Duel-v1."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from _sparring_native import tank as native

from envs.errors import whole_number
from envs.layouts import Layout, same_spaces
from envs.masks import FIRST_HAND_OVER, read_actions
from envs.rewards import Reward, RewardOption
from envs.spec import OBSERVATION, Spec
from envs.tank import schema
from envs.tank.batch import ArenaBatch, round_words
from harnesses.tank.rows import GUN_COOLING, INACTIVITY_TURNS

#: The server's default.
ROUNDS = 10
#: By component and value.
CHOICES = (
    list(native.duel_moves),
    [f"aim at {factor:+.2f}" for factor in native.duel_factors],
    [f"fire {power:g}" if power else "hold fire" for power in native.duel_powers],
)
GUEST_SPEC = schema.seat_spec()
#: Each action of tank/Duel-v0 is a hand-over, from this one on.
FIRST_GUEST = FIRST_HAND_OVER + len(native.BattleBatch.agents)
GUEST_ACTIONS = range(FIRST_GUEST, FIRST_HAND_OVER + native.BattleBatch.hand_overs)


class BattleBatch(ArenaBatch):
    """A battle. An episode is a round, and each bot keeps what it has seen of the other.

    Args:
        rounds: The rounds of a battle, from 1 to 1000. The higher total score wins it.
        width: The arena's width, from 400 to 5000.
        height: The arena's height, from 400 to 5000.
        gun_cooling: The heat that a gun loses in a turn, from 0.1 to 3.
        inactivity_turns: The turns with no bullet hit after which every bot loses energy.
        turns_per_step: The most turns between two moves. With 1, a seat decides on every turn.
        reward: Weights by reward term, or a function of a dict of the terms.
        max_decisions: The steps after which a round, and its battle, is truncated.
    """

    def __init__(
        self,
        slots: int = 1,
        *,
        rounds: int = ROUNDS,
        width: int = 800,
        height: int = 600,
        gun_cooling: float = GUN_COOLING,
        inactivity_turns: int = INACTIVITY_TURNS,
        turns_per_step: int = schema.BATTLE_TURNS_PER_STEP,
        reward: RewardOption = None,
        max_decisions: int = native.BattleBatch.decision_cap,
        **common: Any,
    ) -> None:
        rounds = whole_number("rounds", rounds, 1, native.most_rounds)
        setup = self.use_setup(width, height, gun_cooling, inactivity_turns, rounds)
        turns = schema.read_turns_per_step(turns_per_step)
        options = native.BattleOptions(native.Options(setup, turns), rounds)
        spec, weights = schema.battle_spec(2, max_decisions), schema.BATTLE_REWARD_WEIGHTS
        super().__init__(
            native.BattleBatch, spec, slots, options, Reward(weights, reward), **common
        )

    def layout_for(self, spec: Spec) -> Layout | None:
        return _RoundLayout(self._core, self.slots) if same_spaces(spec, GUEST_SPEC) else None

    def action_name(self, slot: int, seat: int, action: Any) -> str:
        if (first := int(read_actions(self.spec, action, ())[0])) in GUEST_ACTIONS:
            parts = np.unravel_index(first - FIRST_GUEST, GUEST_SPEC.components)
            return round_words([int(part) for part in parts]).capitalize()
        return super().action_name(slot, seat, action)

    def move_words(self, slot: int, seat: int, action: list[int]) -> str:
        move, aim, power = (names[value] for names, value in zip(CHOICES, action, strict=True))
        return f"{aim}, {power}" if self.buffers.routes[slot, seat] else move

    def choice_name(self, slot: int, seat: int, values: Sequence[int]) -> str:
        return CHOICES[len(values) - 1][values[-1]]


@dataclass(frozen=True)
class _RoundLayout:
    """A battle as a policy of tank/Duel-v0 sees it."""

    core: Any
    slots: int

    def observe(
        self, slots: np.ndarray, seats: np.ndarray
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        where = np.zeros(self.slots, np.bool_)
        where[slots] = True
        features = np.empty((self.slots, 2, *GUEST_SPEC.shape), np.float32)
        masks = np.empty((self.slots, 2, GUEST_SPEC.mask_bytes), np.uint8)
        self.core.show_to_guests(where, features, masks)
        return {OBSERVATION: features[slots, seats]}, masks[slots, seats]

    def translate(self, slots: np.ndarray, seats: np.ndarray, actions: np.ndarray) -> np.ndarray:
        ours = np.zeros(actions.shape, np.int64)
        ours[:, 0] = FIRST_GUEST + np.ravel_multi_index(tuple(actions.T), GUEST_SPEC.components)
        return ours
