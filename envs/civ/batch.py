"""civ/Duel-v0 and civ/FivePlayer-v0."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from _sparring_native import civ as native
from gymnasium import spaces

from envs.civ.decode import GAMES, ORDERS, named_parts, order_words, place
from envs.civ.picture import board_picture
from envs.errors import whole_number
from envs.game import variant
from envs.grid import Grid, Pieces
from envs.native import NativeBatch, native_spec
from envs.pictures import Picture
from envs.pictures.parts import verdict
from envs.rewards import Reward, RewardOption

CORES = {2: native.DuelBatch, 5: native.FivePlayerBatch}


class CivBatch(NativeBatch):
    """A 4X on a hex map. An action is a piece on offer, an order for it, and a tile.

    Args:
        max_turns: The turn after which the best score wins, 1 to 200.
        reward: Weights by reward term, or a function of a dict of the terms.
        max_decisions: The decisions, of all seats, after which a game is truncated. Unset, more
            than a game of legal actions can have.
    """

    render_fps = 8

    def __init__(
        self,
        players: int,
        slots: int,
        *,
        max_turns: int = native.last_turn,
        reward: RewardOption = None,
        max_decisions: int | None = None,
        **common: Any,
    ) -> None:
        game, core = GAMES[players], CORES[players]
        highs = np.frombuffer(game.bounds, np.uint8)
        spec = native_spec(
            core,
            spaces.Box(np.zeros_like(highs), highs, dtype=np.uint8),
            routes=tuple(native.stages),
            max_decisions=game.decision_cap if max_decisions is None else max_decisions,
            grid=Grid(**game.grid | {"pieces": Pieces(**game.grid["pieces"])}),
        )
        weights = {
            term: round(weight, 6) for term, weight in zip(game.terms, game.weights, strict=True)
        }
        options = native.Options(whole_number("max_turns", max_turns, 1, native.last_turn))
        super().__init__(core, spec, slots, options, Reward(weights, reward), **common)

    def game_in(self, slot: int) -> Any:
        """A copy of a slot's game, as `_sparring_native.civ.Duel` or `FivePlayer`."""
        return self._read(self._core.game, slot)

    def named(self, observations: np.ndarray) -> Any:
        return named_parts(GAMES[self.spec.seats], observations)

    def move_words(self, slot: int, seat: int, action: list[int]) -> str:
        game, (piece, order, tile) = self.game_in(slot), action
        return f"{game.pieces()[piece].partition(' (')[0]}: {order_words(game, order, tile)}"

    def choice_name(self, slot: int, seat: int, values: Sequence[int]) -> str:
        game = self.game_in(slot)
        if len(values) == 1:
            return str(game.pieces()[values[0]])
        return ORDERS[values[1]] if len(values) == 2 else place(game, values[2])

    def render(self, slot: int) -> str:
        """What the seat that is to move knows."""
        game = self.game_in(slot)
        return game.text(game.seat)

    def picture(self, slot: int, you: int | None = None) -> Picture:
        return board_picture(self.game_in(slot).board(), you, verdict(self.buffers, slot))


# Stored pickles name these.
DuelBatch, FivePlayerBatch = variant(CivBatch, 2), variant(CivBatch, 5)
