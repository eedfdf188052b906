"""royale/Battle-v0."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from _sparring_native import royale as native
from gymnasium import spaces

from envs.errors import SparringError, whole_number
from envs.grid import Grid
from envs.native import MAX_DECISIONS, NativeBatch, native_spec
from envs.pictures import Picture
from envs.rewards import Reward, RewardOption
from envs.royale import cards, engine, schema
from envs.royale.battle import MILLI, Battle, read_battle
from envs.royale.decks import Names, deck_sources
from envs.royale.picture import draw
from envs.royale.schema import FULL_BYTE, GRID_SHAPE, HAND_SIZE, TILES
from envs.royale.text import describe
from envs.spec import OBSERVATION

REWARD = {"win": 1.0, "loss": -1.0, "crowns": 0.0, "dealt": 0.5, "taken": -0.5, "lead": 0.05}
MAX_DECISION_MS = 10_000
#: Each slot has an engine of its own, which takes about 60 ms to make and holds about 3 MB.
MAX_SLOTS = 4096
#: About what one battle's engine holds, outside its slot.
ENGINE_BYTES = 3 << 20


class BattleBatch(NativeBatch):
    """Clash Royale. An action waits, or plays a card of the hand on a tile.

    Args:
        deck: Eight card names, or "random" for a new deck from the pool in each battle. Unset,
            "random" if there is a pool, and otherwise Knight, Archers, Giant, Minions, Fireball,
            Zap, Cannon and Musketeer.
        opponent_deck: The same, for red, and you then always play blue. Unset, as `deck`.
        pool: What "random" draws from: eight or more card names, or a list of decks. Unset, every
            card of the ladder.
        decision_ms: The game time between decisions, in whole ticks of 50 ms.
        reward: Weights by reward term, or a function of a dict of the terms.
        max_decisions: The decision intervals after which a battle is truncated. No battle reaches
            the default.
    """

    def __init__(
        self,
        slots: int,
        *,
        deck: Names | None = None,
        opponent_deck: Names | None = None,
        pool: Names | Sequence[Names] | None = None,
        decision_ms: int = 500,
        reward: RewardOption = None,
        max_decisions: int = native.Batch.decision_cap,
        **common: Any,
    ) -> None:
        decks, ticks = deck_sources(deck, opponent_deck, pool), _ticks(decision_ms)
        cap = whole_number("max_decisions", max_decisions, 1, MAX_DECISIONS)
        spec = native_spec(
            native.Batch,
            spaces.Box(0, FULL_BYTE, (native.features,), np.uint8),
            max_decisions=cap,
            grid=Grid(OBSERVATION, shape=GRID_SHAPE),
            real_time=True,
            action_groups=(1, *[TILES] * HAND_SIZE),
            waits_above=native.waits_above,
            rotates_seats=opponent_deck is None,
            engine=engine.versions(),
        )
        slots = whole_number("num_envs", slots, 1, MAX_SLOTS)
        options = native.Options(cards.host(), decks, ticks, bool(common.get("skip_forced")), cap)
        super().__init__(native.Batch, spec, slots, options, Reward(REWARD, reward), **common)
        self.render_fps = max(round(MILLI / decision_ms), 1)

    def copy_bytes(self) -> int:
        return super().copy_bytes() + ENGINE_BYTES

    def engine_in(self, slot: int) -> Any:
        """The slot's own `royalesim.Battle`, to ask questions of. It knows what is hidden."""
        return self._read(self._core.battle, slot)

    def battle_in(self, slot: int, viewer: int | None = None) -> Battle:
        """What the seat `viewer` sees, or with None what a spectator does."""
        return read_battle(self.engine_in(slot).state_json(), viewer)

    def render(self, slot: int) -> str:
        return describe(self.battle_in(slot))

    def picture(self, slot: int, you: int | None = None) -> Picture:
        return draw(self.battle_in(slot), you)

    def move_words(self, slot: int, seat: int, action: list[int]) -> str:
        if (parts := schema.decode_action(action[0])) is None:
            return "wait"
        hand = schema.decode_observation(self.seen_by(slot, seat)).hand
        return f"{hand[parts[0]]} at row {parts[1]}, column {parts[2]}"


def _ticks(decision_ms: int) -> int:
    tick = engine.tick_ms()
    ticks, left = divmod(whole_number("decision_ms", decision_ms, tick, MAX_DECISION_MS), tick)
    if left:
        raise SparringError(
            f"decision_ms is {decision_ms}, and the engine moves in ticks of {tick} ms. "
            f"Use {ticks * tick} or {(ticks + 1) * tick}."
        )
    return ticks
