"""connect_four/Duel-v0, the example of docs/adding-a-game.md."""

from typing import Any

import numpy as np
from _sparring_native import connect_four as native
from gymnasium import spaces

from envs.connect_four.story import DuelTeller
from envs.errors import whole_number
from envs.game import Game
from envs.native import NativeBatch, native_spec
from envs.rewards import Reward, RewardOption

DISCS = spaces.Box(0, 1, (2, 6, 7), np.uint8)
TRAINING = "training.games.connect_four:TRAINING"
SEARCH = {"zero_sum": True, "spread": 2, "ceiling": 0.5}


class DuelBatch(NativeBatch):
    """Two seats drop discs into seven columns.

    Args:
        line: The discs in a row that win, from 2 to 7.
    """

    def __init__(
        self,
        slots: int,
        *,
        line: int = 4,
        reward: RewardOption = None,
        max_decisions: int = native.Batch.decision_cap,
        **common: Any,
    ) -> None:
        spec = native_spec(native.Batch, DISCS, max_decisions=max_decisions)
        self.line = whole_number("line", line, 2, 7)
        options = native.Options(self.line)
        super().__init__(native.Batch, spec, slots, options, Reward({"win": 1.0}, reward), **common)

    def move_words(self, slot: int, seat: int, action: list[int]) -> str:
        return f"column {action[0] + 1}"

    def named(self, observations: np.ndarray) -> dict[str, np.ndarray]:
        return {"own": observations[:, 0], "other": observations[:, 1]}

    def render(self, slot: int) -> str:
        first, second = self.seen_by(slot, 0)
        rows = np.array([".", "X", "O"])[first + 2 * second]
        return "\n".join(" ".join(row) for row in [*rows, "1234567"])


DUEL = Game(
    "connect_four/Duel-v0",
    "Connect Four",
    DuelBatch,
    training=TRAINING,
    search=SEARCH,
    teller=lambda: DuelTeller,
)
