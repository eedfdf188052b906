"""royale/Battle-v1 and royale/Battle-v0, which differ in their observations and abilities."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from _sparring_native import royale as native
from gymnasium import spaces

from envs.errors import SparringError, whole_number
from envs.grid import Grid
from envs.layouts import Layout, same_spaces
from envs.native import MAX_DECISIONS, NativeBatch, native_spec
from envs.pictures import Picture
from envs.rewards import Reward, RewardOption
from envs.royale import cards, engine, schema
from envs.royale.battle import MILLI, Battle, read_battle
from envs.royale.decks import Names, at_level, deck_sources, read_level
from envs.royale.picture import draw
from envs.royale.schema import FULL_BYTE, GRID_SHAPE, HAND_SIZE, TILES
from envs.royale.text import describe
from envs.spec import OBSERVATION, Spec

REWARD = {"win": 1.0, "loss": -1.0, "crowns": 0.0, "dealt": 0.5, "taken": -0.5, "lead": 0.05}
MAX_DECISION_MS = 10_000
#: Each slot has an engine of its own, which takes about 60 ms to make and holds about 3 MB.
MAX_SLOTS = 4096
#: About what one battle's engine holds, outside its slot.
ENGINE_BYTES = 3 << 20


def _spec(version: int, **fields: Any) -> Spec:
    core, size = CORES[version]
    return native_spec(
        core,
        spaces.Box(0, FULL_BYTE, (size,), np.uint8),
        grid=None if version else Grid(OBSERVATION, shape=GRID_SHAPE),
        real_time=True,
        action_groups=(1, *[TILES] * HAND_SIZE, *[1] * (core.components[0] - native.actions)),
        waits_above=native.waits_above,
        **fields,
    )


#: By the id's version: the native batch, and the size of its observation.
CORES = ((native.Batch, native.features), (native.RecordsBatch, native.record_bytes))
SPACES = [_spec(version) for version in range(len(CORES))]


@dataclass(frozen=True)
class OtherVersion:
    """A batch's battles as the other id shows them. An action has the same number in both."""

    batch: BattleBatch

    def observe(
        self, slots: np.ndarray, seats: np.ndarray
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        views = map(self.batch.other_view, slots.tolist(), seats.tolist())
        seen, masks = (
            np.frombuffer(bytearray().join(rows), np.uint8).reshape(len(slots), -1)
            for rows in zip(*views, strict=True)
        )
        return {OBSERVATION: seen}, masks

    def translate(self, slots: np.ndarray, seats: np.ndarray, actions: np.ndarray) -> np.ndarray:
        return actions


class BattleBatch(NativeBatch):
    """Clash Royale. An action waits, plays a card of the hand on a tile, or uses an ability.

    Args:
        deck: Eight card names, the game's share link, or "random" for a new deck from the pool in
            each battle. A name may have a form and a level, as in "Evo Knight 14". Unset, "random"
            if there is a pool, and otherwise Knight, Archers, Giant, Minions, Fireball, Zap, Cannon
            and Musketeer.
        opponent_deck: The same, for red, and you then always play blue. Unset, as `deck`.
        pool: What "random" draws from: eight or more card names, or a list to pick one of, which
            holds decks, larger sets of cards and "random". Unset, every card of the ladder.
        form_chance: The chance that a deck that is drawn from cards fills each of its three slots
            for an evolution or a hero.
        level: Of the towers, and of the cards that do not name their own.
        opponent_level: The same, for red, and you then always play blue. Unset, as `level`.
        tower_level: Of the towers alone. Unset, as `level`.
        opponent_tower_level: The same, for red, and you then always play blue. Unset, as
            `opponent_level`, or else as `tower_level`.
        decision_ms: The game time between decisions, in whole ticks of 50 ms.
        reward: Weights by reward term, or a function of a dict of the terms.
        max_decisions: The decision intervals after which a battle is truncated. No battle reaches
            the default.
    """

    def __init__(
        self,
        version: int,
        slots: int,
        *,
        deck: Names | None = None,
        opponent_deck: Names | None = None,
        pool: Names | Sequence[Names] | None = None,
        form_chance: float = 0.0,
        level: int = native.usual_level,
        opponent_level: int | None = None,
        tower_level: int | None = None,
        opponent_tower_level: int | None = None,
        decision_ms: int = 500,
        reward: RewardOption = None,
        max_decisions: int = native.Batch.decision_cap,
        **common: Any,
    ) -> None:
        decks, ticks = deck_sources(deck, opponent_deck, pool), _ticks(decision_ms)
        cap = whole_number("max_decisions", max_decisions, 1, MAX_DECISIONS)
        blue = read_level("level", level, native.usual_level)
        red = read_level("opponent_level", opponent_level, blue)
        blue_towers = read_level("tower_level", tower_level, blue)
        red_towers = red if opponent_level is not None else blue_towers
        red_towers = read_level("opponent_tower_level", opponent_tower_level, red_towers)
        is_drawn = any(len(entries) > native.deck_size for source in decks for entries in source)
        own_sides = (opponent_deck, opponent_level, opponent_tower_level)
        spec = _spec(
            version,
            max_decisions=cap,
            rotates_seats=all(each is None for each in own_sides),
            engine=engine.versions(),
        )
        slots = whole_number("num_envs", slots, 1, MAX_SLOTS)
        options = native.Options(
            cards.host(),
            [(at_level(decks[0], blue), blue_towers), (at_level(decks[1], red), red_towers)],
            _chance(form_chance, is_drawn),
            ticks,
            bool(common.get("skip_forced")),
            cap,
        )
        self.version = version
        super().__init__(CORES[version][0], spec, slots, options, Reward(REWARD, reward), **common)
        self.render_fps = max(round(MILLI / decision_ms), 1)

    def copy_bytes(self) -> int:
        return super().copy_bytes() + ENGINE_BYTES

    def layout_for(self, spec: Spec) -> Layout | None:
        return OtherVersion(self) if same_spaces(spec, SPACES[1 - self.version]) else None

    def named(self, observations: np.ndarray) -> Any:
        return schema.named(observations)

    def other_view(self, slot: int, seat: int) -> tuple[bytes, bytes]:
        """The seat's observation and packed mask in the other id."""
        return self._core.other_view(slot, seat)

    def engine_in(self, slot: int) -> Any:
        """The slot's own `royalesim.Battle`, to ask questions of. It knows what is hidden."""
        return self._read(self._core.battle, slot)

    def battle_in(self, slot: int, viewer: int | None = None) -> Battle:
        """What the seat `viewer` sees, or with None what a spectator does."""
        return read_battle(self.engine_in(slot).state_json(), viewer, bool(self.version))

    def render(self, slot: int) -> str:
        return describe(self.battle_in(slot))

    def picture(self, slot: int, you: int | None = None) -> Picture:
        return draw(self.battle_in(slot), you)

    def move_words(self, slot: int, seat: int, action: list[int]) -> str:
        if action[0] == schema.WAIT:
            return "wait"
        view = schema.decode_observation(self.seen_by(slot, seat))
        if action[0] >= schema.FIRST_ABILITY:
            return f"{view.abilities[action[0] - schema.FIRST_ABILITY]}'s ability"
        parts = schema.decode_action(action[0])
        assert parts is not None
        return f"{view.hand[parts[0]]} at row {parts[1]}, column {parts[2]}"


def _chance(value: Any, is_used: bool) -> float:
    if isinstance(value, bool) or not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise SparringError(f"form_chance is {value!r}. Give a number from 0 to 1.")
    if value and not is_used:
        raise SparringError(
            "form_chance is given, but no deck is drawn from cards. Set deck to 'random', or name "
            "the forms in the deck, as in 'Evo Knight'."
        )
    return float(value)


def _ticks(decision_ms: int) -> int:
    tick = engine.tick_ms()
    ticks, left = divmod(whole_number("decision_ms", decision_ms, tick, MAX_DECISION_MS), tick)
    if left:
        raise SparringError(
            f"decision_ms is {decision_ms}, and the engine moves in ticks of {tick} ms. "
            f"Use {ticks * tick} or {(ticks + 1) * tick}."
        )
    return ticks
