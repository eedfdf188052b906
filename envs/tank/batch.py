"""tank/Duel-v0 and tank/Melee-v0."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from _sparring_native import tank as native

from envs.errors import SparringError, whole_number
from envs.game import variant
from envs.pictures import Picture
from envs.pictures.parts import verdict
from envs.pictures.scene import Point
from envs.rewards import Reward, RewardOption
from envs.tank import schema
from envs.tank.driven import DrivenBatch
from envs.tank.picture import arena_picture
from envs.tank.position import Position
from envs.tank.schema import TURNS_PER_STEP
from envs.tank.text import arena_text
from harnesses.tank.rows import BOT, BULLET, GUN_COOLING, INACTIVITY_TURNS, named, read_setup

CORES = {2: native.Batch2, 4: native.Batch4, 10: native.Batch10}
#: By component and value.
CHOICES = (
    [move if move == "stop" else f"drive {move.replace('_', ' ')}" for move in native.moves],
    [f"aim {aim.replace('_', ' ')}" for aim in native.aims],
    [f"fire {power:g}" if power else "hold fire" for power in native.powers],
)


def round_words(action: Sequence[int]) -> str:
    return ", ".join(names[value] for names, value in zip(CHOICES, action, strict=True))


class ArenaBatch(DrivenBatch):
    """What every tank env shows in the same way."""

    render_fps = 12

    def use_setup(
        self, width: int, height: int, gun_cooling: float, inactivity_turns: int, rounds: int
    ) -> Any:
        """Checks and keeps them, and returns the engine's `Setup`."""
        self.setup = {"width": width, "height": height, "gun_cooling": gun_cooling}
        self.setup |= {"inactivity_turns": inactivity_turns, "rounds": rounds}
        return read_setup(width, height, gun_cooling, inactivity_turns)

    def named(self, observations: np.ndarray) -> Any:
        return schema.named_features(observations)

    def render(self, slot: int) -> str:
        return arena_text(self.position_in(slot))

    def picture(self, slot: int, you: int | None = None) -> Picture:
        return arena_picture(self.position_in(slot), you, verdict(self.buffers, slot))

    def position_in(self, slot: int) -> Position:
        (bots, bullets), setup = self.position(slot), self.setup
        stats = dict(zip(self.spec.stats, map(int, self.buffers.stats[slot]), strict=True))
        return Position(
            *(setup["width"], setup["height"], stats["turns"]),
            *(stats.get("round", 1), setup["rounds"]),
            [named(BOT, row) for row in bots],
            [named(BULLET, row) for row in bullets],
            *self._core.standings(slot),
        )

    def plan(self, slot: int, seat: int, action: np.ndarray) -> list[Point | None]:
        """Where an action heads, and what it shoots at. A script's or a program's says neither."""
        return self._core.plan(slot, seat, action.tolist())


class TankBatch(ArenaBatch):
    """One round. The top score wins it, and a dead bot waits for its end.

    Args:
        players: 2, 4 or 10.
        width: The arena's width, from 400 to 5000.
        height: The arena's height, from 400 to 5000.
        gun_cooling: The heat that a gun loses in a turn, from 0.1 to 3.
        inactivity_turns: The turns with no bullet hit after which every bot loses energy.
        turns_per_step: The turns for which an action is carried out.
        reward: Weights by reward term, or a function of a dict of the terms.
        max_decisions: The steps after which a round is truncated.
    """

    def __init__(
        self,
        players: int = 4,
        slots: int = 1,
        *,
        width: int = 1000,
        height: int = 1000,
        gun_cooling: float = GUN_COOLING,
        inactivity_turns: int = INACTIVITY_TURNS,
        turns_per_step: int = TURNS_PER_STEP,
        reward: RewardOption = None,
        max_decisions: int = native.Batch2.decision_cap,
        **common: Any,
    ) -> None:
        if whole_number("players", players, min(CORES), max(CORES)) not in CORES:
            raise SparringError(f"players is {players}. Use one of {', '.join(map(str, CORES))}.")
        setup = self.use_setup(width, height, gun_cooling, inactivity_turns, rounds=1)
        spec = schema.seat_spec(int(players), max_decisions)
        options = native.Options(setup, schema.read_turns_per_step(turns_per_step))
        weights = Reward(schema.REWARD_WEIGHTS, reward)
        super().__init__(CORES[players], spec, slots, options, weights, **common)

    def move_words(self, slot: int, seat: int, action: list[int]) -> str:
        return round_words(action)

    def choice_name(self, slot: int, seat: int, values: Sequence[int]) -> str:
        return CHOICES[len(values) - 1][values[-1]]


# Stored pickles name these two.
DuelBatch = variant(TankBatch, 2, width=800, height=600)


def MeleeBatch(slots: int, **options: Any) -> TankBatch:
    return TankBatch(slots=slots, **options)
