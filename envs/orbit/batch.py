"""The envs of Orbit Wars, for two and four players, in either layout."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from _sparring_native.orbit import env as native

from envs.batch import Batch, Options, PlayedOut, Seeds, Where
from envs.checks import check_known, checked_array, chosen_slots
from envs.errors import SparringError, whole_number
from envs.layouts import Layout
from envs.masks import FIRST_HAND_OVER, is_legal, read_actions
from envs.native import NativeBatch, native_spec
from envs.orbit import schema
from envs.orbit.deployed.player import REWARD_WEIGHTS
from envs.orbit.game import MAX_SEED, Game, launch_all
from envs.orbit.picture import Launch, board_picture, holdings_of
from envs.orbit.processors import ActionProcessor, ObservationProcessor, Processed
from envs.orbit.text import board_text
from envs.pictures import Picture
from envs.pictures.parts import verdict
from envs.rewards import Reward, RewardOption
from envs.spec import OBSERVATION, Spec

CORES: dict[int, Any] = {2: native.DuelBatch, 4: native.FourPlayerBatch}
TURNS = native.DuelBatch.decision_cap - 1
MAX_KNOCKOUT, MAX_FRAME_SKIP = 1000, 10
#: The hand-over that plays the moves last passed to `OrbitBatch.give`. It follows the engine's own.
GIVEN = FIRST_HAND_OVER + native.DuelBatch.hand_overs
NOOP = FIRST_HAND_OVER + native.DuelBatch.agents.index("noop")


class OrbitBatch(NativeBatch):
    render_fps = 15

    def __init__(
        self,
        players: int,
        slots: int,
        threads: int,
        skip_forced: bool,
        max_turns: int,
        knockout: float | None,
        reward: RewardOption,
        max_decisions: int,
        wide: bool = False,
        frame_skip: int = 1,
    ) -> None:
        """Stored pickles give the arguments in this order."""
        core, own = CORES[players], schema.WIDE if wide else schema.SHORTLIST
        frame_skip = whole_number("frame_skip", frame_skip, 1, MAX_FRAME_SKIP)
        self.max_turns = whole_number("max_turns", max_turns, 1, TURNS)
        limits = {"max_decisions": max_decisions, "hand_overs": core.hand_overs + 1}
        super().__init__(
            core,
            native_spec(core, own.space(), **limits),
            slots,
            native.Options(_knockout(knockout), self.max_turns, own.layout, frame_skip),
            Reward(REWARD_WEIGHTS, reward),
            threads=threads,
            skip_forced=skip_forced,
        )
        # A return is then the weighted sum of the final terms, which all start at 0.
        whole_games = knockout is None and max_turns == TURNS and max_decisions >= core.decision_cap
        self.plays_out = whole_games and frame_skip == 1 and not callable(reward)

    def _open(self, core: Any, slots: int) -> None:
        super()._open(core, slots)
        #: By slot and seat: the launches that `GIVEN` would play now.
        self.given: dict[tuple[int, int], list[tuple[int, float, int]]] = {}
        #: The slots whose games have had such launches, which a saved state cannot hold.
        self._has_given = np.zeros(self.slots, np.bool_)

    def copy_slots(
        self, source: Batch, slots: np.ndarray, seat: Any = None, seeds: Seeds = None
    ) -> None:
        """An agent file that plays a copy starts afresh."""
        super().copy_slots(source, slots, seat, seeds)
        assert isinstance(source, OrbitBatch)
        copied = np.asarray(slots) >= 0
        self._has_given[copied] = source._has_given[np.asarray(slots)[copied]]
        self._forget(copied)

    def give(self, slot: int, seat: int, moves: list[Any], express: bool = True) -> np.ndarray:
        """The action for this turn that plays a seat's `[planet, angle, ships]` moves.

        It is the hand-over `GIVEN`, unless `express` is set and an ordinary action does the same.
        """
        launches = launch_all(self.game(slot).state, seat, moves)
        if len(launches) > native.MAX_GIVEN_MOVES:
            raise SparringError(
                f"An agent launched {len(launches)} fleets in one turn, and the env takes "
                f"{native.MAX_GIVEN_MOVES}. Play it with evaluation.evaluate."
            )
        if express and (action := self._core.exact_action(slot, seat, launches)):
            return np.array(action)
        self.given[slot, seat] = launches
        return np.array([GIVEN] + [0] * (schema.PLANETS - 1))

    def nearest_action(self, slot: int, seat: int, hand_over: int) -> tuple[list[int], bool, bool]:
        """For a hand-over's launches: the nearest action, and whether it is alike, and exact."""
        moves = self.given.get((slot, seat), [])
        agent = None if hand_over == GIVEN else hand_over - FIRST_HAND_OVER
        return self._core.nearest_action(slot, seat, agent, moves)

    def reset(self, where: Where = None, seeds: Seeds = None, options: Options = None) -> None:
        super().reset(where, seeds, options)
        where = chosen_slots(self, where)
        self._has_given[where] = False
        self._forget(where)

    @property
    def adds_to_step(self) -> bool:
        return bool(self.given)

    def step(self, actions: np.ndarray, where: Where = None) -> None:
        actions = checked_array("actions", actions, self._action_shape, "iu")
        if not (self.given or (actions[..., 0] == GIVEN).any()):
            return super().step(actions, where)
        where, actions = chosen_slots(self, where), actions.copy()
        rows = [*map(tuple, np.argwhere((actions[..., 0] == GIVEN) & where[:, None]).tolist())]
        if not self.given.keys() >= set(rows):
            raise SparringError(
                "This move was an agent file's own, and no action holds its launches. Such a game "
                "can be watched, but not played again."
            )
        try:
            for slot, seat in rows:
                self._core.give(slot, seat, self.given[slot, seat])
                actions[slot, seat, 0], self._has_given[slot] = NOOP, True
            super().step(actions, where)
        finally:
            for slot, seat in rows:
                self._core.give(slot, seat, [])
        self._forget(where)

    def get_state(self) -> bytes | None:
        return None if self._has_given.any() else super().get_state()

    def set_state(self, state: bytes) -> None:
        super().set_state(state)
        self._has_given[:] = False
        self.given = {}

    def _forget(self, where: np.ndarray) -> None:
        self.given = {row: moves for row, moves in self.given.items() if not where[row[0]]}

    def action_name(self, slot: int, seat: int, action: Any) -> str:
        if read_actions(self.spec, action, ())[0] != GIVEN:
            return super().action_name(slot, seat, action)
        launches = self.given.get((slot, seat), ())
        sent = (
            f"{ships} from #{planet} at {math.degrees(angle) % 360:.0f}°"
            for planet, angle, ships in launches
        )
        return f"Send {', '.join(sent)}" if launches else "Hold"

    def play_out(self, seed: int, agents: Sequence[str]) -> PlayedOut:
        seed = whole_number("The seed", seed, 0, MAX_SEED)
        check_known("built-in agent", agents, self.agents)
        if len(agents) != self.spec.seats:
            raise SparringError(f"The game has {self.spec.seats} seats. Name an agent for each.")
        indices = [self._core.agents.index(name) for name in agents]
        outcomes, terms, stats = self._core.play_out(seed, indices)
        weights = [self._reward.weights[term] for term in self.spec.reward_terms]
        returns = [sum(map(operator.mul, weights, totals)) for totals in terms]
        return PlayedOut(outcomes, returns, int(stats[self.spec.stats.index("turns")]), stats)

    def layout_for(self, spec: Spec) -> Layout | None:
        theirs = schema.schema_of(spec)
        return None if theirs is None else _OtherLayout(self, theirs)

    def named(self, observations: np.ndarray) -> Any:
        return schema.decode_observation(observations)

    def game(self, slot: int) -> Game:
        """A copy of a slot's game, in Kaggle's terms."""
        return Game(self._read(self._core.state, slot))

    def launches(self, slot: int, actions: Mapping[int, np.ndarray]) -> list[Launch]:
        """What these actions, by seat, would launch if they were played together."""
        agents, launches = [-1] * self.spec.seats, list[Launch]()
        for seat, action in actions.items():
            if action[0] == GIVEN:
                launches += (Launch(*move) for move in self.given.get((slot, seat), ()))
            elif action[0] >= FIRST_HAND_OVER:
                agents[seat] = int(action[0]) - FIRST_HAND_OVER
            else:
                launches += self._ordered(slot, seat, action.tolist())
        scripted = self._core.scripted_moves(slot, agents) if max(agents) >= 0 else ()
        return launches + [Launch(*move) for moves in scripted for move in moves]

    def _ordered(self, slot: int, seat: int, action: list[int]) -> list[Launch]:
        """Planets go by Kaggle's ids, as in the picture, and not by the seat's rows."""
        if not any(action):
            return []
        ids = native.planets_by_row(self.game(slot).state, seat)
        layout = schema.SCHEMAS[self.spec.shape[0]].layout
        targets = {ids[row]: (order - 1) // len(schema.SIZES) for row, order in enumerate(action)}
        moves = self._core.moves_as(slot, seat, layout, action)
        return [
            Launch(source, angle, ships, ids[targets[source]]) for source, angle, ships in moves
        ]

    def move_words(self, slot: int, seat: int, action: list[int]) -> str:
        launches = (
            f"{ships} from #{source} to #{target}"
            for source, _, ships, target in self._ordered(slot, seat, action)
        )
        return f"send {sent}" if (sent := ", ".join(launches)) else "hold"

    def choice_name(self, slot: int, seat: int, values: Sequence[int]) -> str:
        source = len(values) - 1
        if values[source] == schema.HOLD:
            return f"Hold #{native.planets_by_row(self.game(slot).state, seat)[source]}"
        alone = [values[source] * (row == source) for row in range(schema.PLANETS)]
        return self.action_name(slot, seat, alone)

    def render(self, slot: int) -> str:
        return board_text(self.game(slot))

    def picture(self, slot: int, you: int | None = None) -> Picture:
        seen = self.game(slot).observation()
        holdings = holdings_of(seen, self.spec.seats)
        return board_picture(seen, holdings, you, verdict(self.buffers, slot))


@dataclass(frozen=True)
class _OtherLayout:
    batch: OrbitBatch
    theirs: schema.Schema

    def observe(
        self, slots: np.ndarray, seats: np.ndarray
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        seen = np.empty((len(slots), self.theirs.features), np.int16)
        masks = np.empty((len(slots), self.batch.spec.mask_bytes), np.uint8)
        for slot, seat, *rows in zip(slots.tolist(), seats.tolist(), seen, masks, strict=True):
            self.batch._core.observe_as(slot, seat, self.theirs.layout, *rows)
        return {OBSERVATION: seen}, masks

    def translate(self, slots: np.ndarray, seats: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """The wide layout has all of the shortlist's actions. Its others are handed over."""
        if self.theirs is schema.SHORTLIST:
            return actions
        batch, actions = self.batch, actions.copy()
        for row in np.flatnonzero(
            ~is_legal(batch.spec, batch.buffers.masks[slots, seats], actions)
        ):
            place = int(slots[row]), int(seats[row])
            moves = batch._core.moves_as(*place, self.theirs.layout, actions[row].tolist())
            actions[row] = batch.give(*place, [*map(list, moves)], express=False)
        return actions


def orbit_batch(
    players: int,
    wide: bool,
    slots: int,
    *,
    threads: int = 1,
    skip_forced: bool = False,
    max_turns: int = TURNS,
    knockout: float | None = None,
    frame_skip: int = 1,
    reward: RewardOption = None,
    observation_processor: ObservationProcessor | None = None,
    action_processor: ActionProcessor | None = None,
    max_decisions: int = native.DuelBatch.decision_cap,
) -> Batch:
    """Orbit Wars. A game's seed is Kaggle's.

    Args:
        max_turns: The turns after which the most ships win, up to Kaggle's 499.
        knockout: Ends most training games once a seat has this many times the ships and the
            production of every other. Validation and test games are always played out.
        frame_skip: The turns that a step plays in training games. All but its first have no
            launches. Validation and test games always go turn by turn.
        reward: Weights by reward term, or a function of a dict of the terms.
        observation_processor: From Python: your own observation in place of ours.
        action_processor: From Python: your own actions in place of ours.
        max_decisions: The turns after which a game is truncated.
    """
    batch = OrbitBatch(
        players,
        slots,
        threads,
        skip_forced,
        max_turns,
        knockout,
        reward,
        max_decisions,
        wide,
        frame_skip,
    )
    if observation_processor is None and action_processor is None:
        return batch
    return Processed(batch, observation_processor, action_processor)


def _knockout(ratio: object) -> float:
    if ratio is None:
        return 0.0
    if not (isinstance(ratio, Real) and 1 < float(ratio) <= MAX_KNOCKOUT):
        raise SparringError(
            f"knockout is {ratio!r}. Use a number above 1 and up to {MAX_KNOCKOUT}, such as 2."
        )
    return float(ratio)
