"""Batches that play some of another batch's moves themselves: forced ones, or opponents'."""

from __future__ import annotations

import copy
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from _sparring_native import batches

from envs.agents.bots import BuiltInBot, RandomBot
from envs.agents.mix import Mix
from envs.agents.protocol import Agent, choose_actions, forfeited_slots, name_of
from envs.agents.streams import Forfeit, Purpose, Streams
from envs.arrays import read_arrays
from envs.batch import Batch, Options, Seeds, Where, Wrapper
from envs.buffers import OBSERVATIONS, Buffers
from envs.checks import action_array, checked_seeds, checked_where, chosen_slots
from envs.copying import Copying, other_env
from envs.errors import SparringError
from envs.pictures import Picture
from envs.stored import Format, TooNew

STATE_FORMAT = Format("sparring-seat-state", 1)
#: In a saved state, only where the opponent has any.
MEMORY = "opponent_memory"


class Autoplay(Wrapper):
    """Plays `inner` on until the caller has a decision to make, and adds up the rewards.

    Rewards that come before an episode's first decision are paid with that decision. An episode
    that ends with no decision at all is shown as one forced move, so that it still counts.

    The loop is native/core/bindings/autoplay.cpp, which works on this object's arrays.
    """

    _own_moves: batches.OwnMoves
    _bound_to_buffers = (*Wrapper._bound_to_buffers, "_loop")

    def __init__(self, inner: Batch, seats: int) -> None:
        super().__init__(inner)
        self.spec = replace(inner.spec, seats=seats)
        self._allocate()

    def _allocate(self) -> None:
        seats, self.buffers = self.spec.seats, Buffers.allocate(self.spec, self.slots)
        #: [slot, seat]: the inner seat that each of ours stands for.
        self.seats = np.tile(np.arange(seats, dtype=np.int64), (self.slots, 1))
        #: The rewards since the caller's last step, which its next one pays.
        self._owed = np.zeros_like(self.buffers.rewards)
        self._owed_terms = np.zeros_like(self.buffers.reward_terms)
        self._started = np.zeros(self.slots, np.bool_)
        #: The slots whose episode ended before the caller had any decision.
        self._ended_early = np.zeros(self.slots, np.bool_)
        self._every_slot = np.arange(self.slots)[:, None]

    @cached_property
    def _loop(self) -> batches.Autoplay:
        return batches.Autoplay(self, self.rows, self.inner.rows, self._own_moves)

    def _direct_agents(self) -> np.ndarray | None:
        """By slot: the `direct_agent` in the seats that the caller does not play."""
        return None

    def _begin(self, where: np.ndarray, seeds: Seeds) -> None:
        """Called once `inner` has been reset, while `buffers` still show the last episodes."""

    def reset(self, where: Where = None, seeds: Seeds = None, options: Options = None) -> None:
        where, seeds = chosen_slots(self, where), checked_seeds(self, seeds)
        self.inner.reset(where, seeds, options)
        self._begin(where, seeds)
        self._loop.start(self, where, self._direct_agents())

    def step(self, actions: np.ndarray, where: Where = None) -> None:
        where = checked_where(self, where)
        self._loop.step(self, action_array(self, actions), where, self._direct_agents())

    def _ours(self, array: np.ndarray) -> np.ndarray:
        """Of an inner array [slot, seat, ...], the seats that the caller plays."""
        return array[self._every_slot, self.seats]

    def agent_actions(self, name: str, where: Where = None) -> np.ndarray:
        return self._suggested(partial(self.inner.agent_actions, name), where)

    def search_actions(self, budget: int, where: Where = None) -> np.ndarray:
        return self._suggested(partial(self.inner.search_actions, budget), where)

    @property
    def searched(self) -> Batch:
        return self.inner.searched

    def searched_seats(self, slots: np.ndarray, seats: np.ndarray) -> np.ndarray:
        return self.inner.searched_seats(slots, self.seats[slots, seats])

    def check_resampling(self) -> None:
        self.inner.check_resampling()

    def blank(self, slots: int) -> Self:
        twin = copy.copy(self)
        twin.inner = self.inner.blank(slots)
        twin.slots = twin.inner.slots
        twin._allocate()
        return twin

    def copy_slots(
        self, source: Batch, slots: np.ndarray, seat: Any = None, seeds: Seeds = None
    ) -> None:
        copying = Copying(self, source, slots, seat, seeds)
        if not isinstance(source, type(self)):
            raise other_env()
        seats = source.seats[copying.slots, copying.seats]
        self.inner.copy_slots(source.inner, copying.slots, seats, copying.seeds)
        theirs = source._state_arrays()
        for name, array in self._state_arrays().items():
            if not name.startswith(OBSERVATIONS) and name != "masks":
                copying.rows(array, theirs[name])
        self._loop.publish()
        if copying.seeds is not None:
            self._redraw(copying.slots >= 0, copying.seeds)

    def _redraw(self, where: np.ndarray, seeds: np.ndarray) -> None:
        """Called once copies have been resampled, for a wrapper with chance of its own."""

    def _suggested(self, suggest: Callable[[np.ndarray], np.ndarray], where: Where) -> np.ndarray:
        live = chosen_slots(self, where) & ~self._ended_early
        actions = self._ours(suggest(live))
        actions[~live] = 0
        return actions

    def picture(self, slot: int, you: int | None = None) -> Picture:
        if you is None and self.spec.seats < self.inner.spec.seats:
            you = 0
        return self.inner.picture(slot, None if you is None else int(self.seats[slot, you]))

    def action_name(self, slot: int, seat: int, action: Any) -> str:
        return self.inner.action_name(slot, int(self.seats[slot, seat]), action)

    def choice_name(self, slot: int, seat: int, values: Sequence[int]) -> str:
        return self.inner.choice_name(slot, int(self.seats[slot, seat]), values)

    def _state_arrays(self) -> dict[str, np.ndarray]:
        own = ("seats", "_owed", "_owed_terms", "_started", "_ended_early")
        return self.buffers.arrays() | {name.lstrip("_"): getattr(self, name) for name in own}

    def _is_possible(self, stored: Mapping[str, np.ndarray]) -> bool:
        """Whether the values in a saved state are ones that this batch could have saved."""
        seats, count = stored["seats"], self.inner.spec.seats
        # A wrapper of all the seats keeps them in order.
        allowed = np.isin(seats, range(count)) if self.spec.seats == 1 else seats == self.seats
        paid = (stored[name] for name in ("owed", "owed_terms", "rewards", "reward_terms"))
        is_finite = all(np.isfinite(array).all() for array in paid)
        return bool(allowed.all() and is_finite and (stored["elapsed"] >= 0).all())

    def _make_room(self, stored: dict[str, np.ndarray]) -> None:
        """For an array that grows with use: gives ours and the stored one the same size."""

    def get_state(self) -> bytes | None:
        if (inner := self.inner.get_state()) is None:
            return None
        file = io.BytesIO()
        arrays: dict[str, Any] = {"inner": np.frombuffer(inner, np.uint8), **self._state_arrays()}
        np.savez(file, version=STATE_FORMAT.version, **arrays)
        return file.getvalue()

    def set_state(self, state: bytes) -> None:
        try:
            stored = read_arrays(state)
            STATE_FORMAT.check(stored["version"].item(), "The saved env state")
            inner = stored["inner"].tobytes()
            self._make_room(stored)
            arrays = self._state_arrays()
            fits = all(
                (stored[name].shape, stored[name].dtype) == (array.shape, array.dtype)
                for name, array in arrays.items()
            )
        except TooNew:
            raise
        except (LookupError, TypeError, ValueError):
            fits = False
        if not fits or not self._is_possible(stored):
            raise SparringError("The saved state is damaged or another env's. Reset instead.")
        self.inner.set_state(inner)
        for name, array in arrays.items():
            array[...] = stored[name] != 0 if array.dtype == np.bool_ else stored[name]
        # What the caller sees follows from the games, so it is rebuilt and not read.
        self._started |= self.inner.buffers.acting.any(axis=1) | self.inner.buffers.ended
        self._ended_early &= self.inner.buffers.ended
        self._loop.publish()


class SkipForced(Autoplay):
    """Plays every move that is the only legal one, and counts it in `elapsed`."""

    _own_moves = batches.OwnMoves.FORCED

    def __init__(self, inner: Batch) -> None:
        super().__init__(inner, inner.spec.seats)


class WaitForBackend(Autoplay):
    """Returns only once no slot waits on its backend, as the standard env APIs must."""

    _own_moves = batches.OwnMoves.WAITS

    def __init__(self, inner: Batch) -> None:
        super().__init__(inner, inner.spec.seats)
        self.may_wait = False


def without_waits(batch: Batch) -> Batch:
    return WaitForBackend(batch) if batch.may_wait else batch


class Opponents(Autoplay):
    """One seat of `inner`, with `opponent` in all the others.

    A seeded game gives the caller seat `seed % seats`, and each later game the next seat,
    unless the env does not rotate its seats.
    """

    #: Each game starts with this many random moves.
    opening = 0
    #: What the caller gets for a game that its opponent forfeits. A learner has earned no win.
    forfeit_outcome = 1
    _own_moves = batches.OwnMoves.OPPONENTS
    _bound_to_buffers = (*Autoplay._bound_to_buffers, "_member_agents")

    def __init__(self, inner: Batch, opponent: Agent) -> None:
        self._seats_taken = inner.spec.seats if inner.spec.rotates_seats else 1
        super().__init__(inner, seats=1)
        self.opponent, self.spec = opponent, replace(self.spec, opponent=name_of(opponent))

    def _allocate(self) -> None:
        super()._allocate()
        self.seats[:, 0] = np.arange(self.slots) % self._seats_taken
        self._streams = Streams(self.slots, self.inner.spec.seats, Purpose.OPPONENT)

    def blank(self, slots: int) -> Self:
        """Its games have the same agents as opponents, and not copies of them."""
        twin = super().blank(slots)
        if isinstance(mix := self.opponent, Mix):
            twin.opponent = Mix(mix.members, mix.weights.tolist())
            twin.opponent.seat(twin.slots, lambda member: member)
        return twin

    @property
    def forfeits(self) -> Mapping[tuple[int, int], Forfeit]:
        """By slot and inner seat, until the slot's next game: the opponent's."""
        return self._streams.forfeits

    def be_impatient(self) -> None:
        """Before the first reset. An opponent that has hung then gets less time: see `Patience`."""
        self._streams.is_impatient = True

    def close(self) -> None:
        self._streams.close()
        super().close()

    def copy_slots(
        self, source: Batch, slots: np.ndarray, seat: Any = None, seeds: Seeds = None
    ) -> None:
        if isinstance(source, Opponents):
            size = max(each._streams.memory.shape[2] for each in (self, source))
            for each in (self, source):
                each._streams.widen(size)
        super().copy_slots(source, slots, seat, seeds)

    def _redraw(self, where: np.ndarray, seeds: np.ndarray) -> None:
        """The opponent's memory goes too, since it holds what the caller's seat has not seen."""
        self._streams.seed(where, seeds)

    def _begin(self, where: np.ndarray, seeds: Seeds) -> None:
        seats, over = self._seats_taken, where & self.buffers.game_over
        if seeds is None:
            self.seats[:, 0] = (self.seats[:, 0] + over) % seats
        else:
            self.seats[where, 0] = seeds[where] % np.uint64(seats)
            self._streams.seed(where, seeds)
        if isinstance(self.opponent, Mix):
            slots = np.flatnonzero(where & (over | ~self._started) if seeds is None else where)
            # From the stream of the caller's seat, which no opponent uses in this game.
            self.opponent.draw(slots, self._streams.draw(slots, self.seats[slots, 0], 1)[:, 0])
        if self.inner.figure_seats is not None:
            self.inner.figure_seats[where] = self.seats[where, 0]
        if self.opening:
            self._play_opening(where)
        goes_on = self.buffers.ended & ~self.buffers.game_over
        self._streams.begin(where, games=where & ~goes_on)
        if self.inner.expects_agents:
            slots = np.flatnonzero(where)
            self.inner.expect_agents({slot: self._built_in(slot) for slot in slots.tolist()})

    def reset(self, where: Where = None, seeds: Seeds = None, options: Options = None) -> None:
        super().reset(where, seeds, options)
        if self.opening:
            self._owed += self._opening_rewards

    def _play_opening(self, where: np.ndarray) -> None:
        inner, left = self.inner, self.opening * where.astype(np.int64)
        self._opening_rewards = np.zeros_like(self._owed)
        while (live := (left > 0) & ~inner.buffers.ended).any():
            acting = inner.buffers.acting & live[:, None]
            inner.step(choose_actions(RandomBot(), inner, acting, self._streams), live)
            self._opening_rewards[live] += self._ours(inner.buffers.rewards)[live]
            left -= acting.any(axis=1)

    def _built_in(self, slot: int) -> dict[int, str]:
        """The seats that one of the inner batch's own agents plays, with its name."""
        agent = self.opponent
        if isinstance(agent, Mix):
            agent = agent.members[agent.drawn[slot]]
        if (name := _built_in_name(agent)) is None:
            return {}
        return dict.fromkeys(set(range(self.inner.spec.seats)) - {int(self.seats[slot, 0])}, name)

    @cached_property
    def _member_agents(self) -> np.ndarray:
        """The `direct_agent` of each member of a mix, or else the one opponent's for each slot."""
        is_mix = isinstance(mix := self.opponent, Mix)
        names = map(_built_in_name, mix.members if isinstance(mix, Mix) else [mix])
        numbers = [self.inner.direct_agent(name) if name else batches.no_agent for name in names]
        return np.array(numbers if is_mix else numbers * self.slots, np.intc)

    def _direct_agents(self) -> np.ndarray:
        agents = self._member_agents
        return agents.take(self.opponent.drawn) if isinstance(self.opponent, Mix) else agents

    def step(self, actions: np.ndarray, where: Where = None) -> None:
        super().step(actions, where)
        if forfeits := self._streams.forfeits:
            for slot in forfeited_slots(forfeits, self.buffers, chosen_slots(self, where)):
                self.buffers.award(slot, [self.forfeit_outcome])
        if isinstance(self.opponent, Mix):
            (slots,) = (chosen_slots(self, where) & self.buffers.game_over).nonzero()
            if len(slots):
                self.opponent.record(slots, self.buffers.outcomes[slots, 0])

    def _opponent_actions(self, wanted: np.ndarray) -> np.ndarray:
        """The loop calls it for the seats, [slot, seat], that the engine does not play itself."""
        actions = choose_actions(self.opponent, self.inner, wanted, self._streams)
        return actions if self.spec.reals else actions.astype(np.int64)

    def _state_arrays(self) -> dict[str, np.ndarray]:
        arrays = super()._state_arrays() | {"streams": self._streams.state}
        if self._streams.memory.size:
            arrays[MEMORY] = self._streams.memory
        if isinstance(mix := self.opponent, Mix):
            # The count is in the name, so that the state of another mix does not fit.
            arrays[f"drawn_of_{len(mix.members)}"] = mix.drawn
        return arrays

    def _make_room(self, stored: dict[str, np.ndarray]) -> None:
        ours = self._streams.memory
        theirs = stored.get(MEMORY, ours[..., :0])
        if theirs.ndim == ours.ndim and theirs.shape[:2] == ours.shape[:2]:
            lacking = self._streams.widen(theirs.shape[2]).shape[2] - theirs.shape[2]
            stored[MEMORY] = np.pad(theirs, ((0, 0), (0, 0), (0, lacking)))

    def set_state(self, state: bytes) -> None:
        super().set_state(state)
        streams = self._streams
        streams.starts[:], streams.forfeits = True, {}
        streams.games += 1

    def _is_possible(self, stored: Mapping[str, np.ndarray]) -> bool:
        if MEMORY in stored and not np.isfinite(stored[MEMORY]).all():
            return False
        mix = self.opponent
        is_seated = not isinstance(mix, Mix) or mix.can_play(stored[f"drawn_of_{len(mix.members)}"])
        return is_seated and super()._is_possible(stored)


def _built_in_name(agent: Agent) -> str | None:
    """Its name, if all that it does is ask its batch for the agent of that name."""
    return name_of(agent) if type(agent) in (BuiltInBot, RandomBot) else None
