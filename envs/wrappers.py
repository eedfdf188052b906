"""Batches that play some of another batch's moves themselves: forced ones, or opponents'."""

from __future__ import annotations

import io
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from envs.agents.bots import BuiltInBot, RandomBot
from envs.agents.mix import Mix
from envs.agents.protocol import Agent, choose_actions, name_of
from envs.agents.streams import Purpose, Streams
from envs.arrays import read_arrays
from envs.batch import Batch, Options, Seeds, Where, Wrapper
from envs.buffers import Buffers
from envs.checks import checked_actions, checked_seeds, chosen_slots
from envs.errors import SparringError
from envs.masks import forced_actions, is_legal
from envs.pictures import Picture
from envs.spec import pack_masks
from envs.stored import Format, TooNew

STATE_FORMAT = Format("sparring-seat-state", 1)
BY_SEAT = ("routes", "masks", "acting", "outcomes")
BY_SLOT = ("terminated", "truncated", "failed", "game_over", "stats")
ENDINGS = ("terminated", "truncated", "failed", "game_over", "outcomes")


class Autoplay(Wrapper):
    """Plays `inner` on until the caller has a decision to make, and adds up the rewards.

    Rewards that come before an episode's first decision are paid with that decision. An episode
    that ends with no decision at all is shown as one forced move, so that it still counts.
    """

    def __init__(self, inner: Batch, seats: int) -> None:
        super().__init__(inner)
        self.spec = replace(inner.spec, seats=seats)
        self.buffers = Buffers.allocate(self.spec, self.slots)
        #: [slot, seat]: the inner seat that each of ours stands for.
        self.seats = np.tile(np.arange(seats), (self.slots, 1))
        #: The rewards since the caller's last step, which its next one pays.
        self._owed = np.zeros_like(self.buffers.rewards)
        self._owed_terms = np.zeros_like(self.buffers.reward_terms)
        self._started = np.zeros(self.slots, np.bool_)
        #: The slots whose episode ended before the caller had any decision.
        self._ended_early = np.zeros(self.slots, np.bool_)
        self._every_slot = np.arange(self.slots)[:, None]

    @abstractmethod
    def _own_moves(self, where: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slots of `where` in which the wrapper moves next, and the inner actions."""

    def _inner_actions(self, actions: np.ndarray, where: np.ndarray) -> np.ndarray:
        return actions

    def _begin(self, where: np.ndarray, seeds: Seeds, over: np.ndarray) -> None:
        """Called once `inner` has been reset. `over` marks the slots whose last game had ended."""

    def reset(self, where: Where = None, seeds: Seeds = None, options: Options = None) -> None:
        where, seeds = chosen_slots(self, where), checked_seeds(self, seeds)
        out = self.buffers
        self.inner.reset(where, seeds, options)
        self._begin(where, seeds, where & out.game_over)
        for array in (self._owed, self._owed_terms, out.rewards, out.reward_terms, out.elapsed):
            array[where] = 0
        self._play_on(where)
        self._publish(where)
        self._started[where] = True
        self._ended_early[where] = out.ended[where]
        self._hide_endings(where & self._ended_early)

    def _hide_endings(self, early: np.ndarray) -> None:
        """Shows these slots as live, with one legal action."""
        if early.any():
            out = self.buffers
            for name in ENDINGS:
                getattr(out, name)[early] = 0
            out.acting[early], out.masks[early] = True, pack_masks(self.spec.first_action_mask)

    def step(self, actions: np.ndarray, where: Where = None) -> None:
        where, out = chosen_slots(self, where), self.buffers
        actions = checked_actions(self, actions, where, self._started)
        live = where & ~self._ended_early
        inner_actions = self._inner_actions(actions, live)
        out.elapsed[where] = self._ended_early[where]
        self._move(inner_actions, live)
        self._play_on(live)
        self._publish(where)
        out.rewards[where], out.reward_terms[where] = self._owed[where], self._owed_terms[where]
        self._owed[where], self._owed_terms[where], self._ended_early[where] = 0, 0, False

    def _play_on(self, where: np.ndarray) -> None:
        while True:
            where, actions = self._own_moves(where & ~self.inner.buffers.ended)
            if not where.any():
                return
            self._move(actions, where)

    def _move(self, actions: np.ndarray, where: np.ndarray) -> None:
        inner, seat_moves = self.inner.buffers, self.inner.seat_moves
        # Other seats' turns take no time, so a discount does not depend on how many there are.
        counts_all = self.spec.real_time or self.spec.seats == self.inner.spec.seats
        timed = where
        if not counts_all and seat_moves is None:
            timed = where & (self._ours(inner.acting)[:, 0] | ~inner.acting.any(axis=1))
        self.inner.step(actions, where)
        moves = inner.elapsed if counts_all or seat_moves is None else self._ours(seat_moves)[:, 0]
        self.buffers.elapsed[timed] += moves[timed]
        self._owed[where] += self._ours(inner.rewards)[where]
        if self.spec.reward_terms:
            self._owed_terms[where] += self._ours(inner.reward_terms)[where]

    def _ours(self, array: np.ndarray) -> np.ndarray:
        """Of an inner array [slot, seat, ...], the seats that the caller plays."""
        return array[self._every_slot, self.seats]

    def _publish(self, where: np.ndarray) -> None:
        inner, out, slots = self.inner.buffers, self.buffers, np.flatnonzero(where)
        rows = slots[:, None], self.seats[slots]
        for name, array in out.observations.items():
            array[slots] = inner.observations[name][rows]
        for name in BY_SEAT:
            getattr(out, name)[slots] = getattr(inner, name)[rows]
        for name in BY_SLOT:
            getattr(out, name)[slots] = getattr(inner, name)[slots]

    def agent_actions(self, name: str, where: Where = None) -> np.ndarray:
        return self._suggested(partial(self.inner.agent_actions, name), where)

    def search_actions(self, budget: int, where: Where = None) -> np.ndarray:
        return self._suggested(partial(self.inner.search_actions, budget), where)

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

    def get_state(self) -> bytes | None:
        if (inner := self.inner.get_state()) is None:
            return None
        file = io.BytesIO()
        arrays: dict[str, Any] = {"inner": np.frombuffer(inner, np.uint8), **self._state_arrays()}
        np.savez(file, version=STATE_FORMAT.version, **arrays)
        return file.getvalue()

    def set_state(self, state: bytes) -> None:
        arrays = self._state_arrays()
        try:
            stored = read_arrays(state)
            STATE_FORMAT.check(stored["version"].item(), "The saved env state")
            inner = stored["inner"].tobytes()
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
        self._publish(np.ones(self.slots, np.bool_))
        self._hide_endings(self._ended_early)


class SkipForced(Autoplay):
    """Plays every move that is the only legal one, and counts it in `elapsed`."""

    def __init__(self, inner: Batch) -> None:
        super().__init__(inner, inner.spec.seats)

    def _own_moves(self, where: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        spec, inner = self.spec, self.inner.buffers
        rows = inner.acting & where[:, None]
        settled = ~rows
        actions = np.zeros((*rows.shape, len(spec.components)), spec.action_dtype)
        settled[rows], actions[rows] = forced_actions(spec, inner.masks[rows])
        return rows.any(axis=1) & settled.all(axis=1), actions


class WaitForBackend(Autoplay):
    """Returns only once no slot waits on its backend, as the standard env APIs must."""

    def __init__(self, inner: Batch) -> None:
        super().__init__(inner, inner.spec.seats)
        self.may_wait = False

    def _own_moves(self, where: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        acting = self.inner.buffers.acting
        unused = np.zeros((*acting.shape, len(self.spec.components)), self.spec.action_dtype)
        return where & ~acting.any(axis=1), unused


def without_waits(batch: Batch) -> Batch:
    return WaitForBackend(batch) if batch.may_wait else batch


class Opponents(Autoplay):
    """One seat of `inner`, with `opponent` in all the others.

    A seeded game gives the caller seat `seed % seats`, and each later game the next seat,
    unless the env does not rotate its seats.
    """

    def __init__(self, inner: Batch, opponent: Agent) -> None:
        super().__init__(inner, seats=1)
        self.opponent, self.spec = opponent, replace(self.spec, opponent=name_of(opponent))
        self._seats_taken = inner.spec.seats if inner.spec.rotates_seats else 1
        self.seats[:, 0] = np.arange(self.slots) % self._seats_taken
        self._streams = Streams(self.slots, inner.spec.seats, Purpose.OPPONENT)

    def _begin(self, where: np.ndarray, seeds: Seeds, over: np.ndarray) -> None:
        seats = self._seats_taken
        if seeds is None:
            self.seats[over] = (self.seats[over] + 1) % seats
        else:
            self.seats[where, 0] = seeds[where] % np.uint64(seats)
            self._streams.seed(where, seeds)
        if isinstance(self.opponent, Mix):
            slots = np.flatnonzero(where & (over | ~self._started) if seeds is None else where)
            # From the stream of the caller's seat, which no opponent uses in this game.
            self.opponent.draw(slots, self._streams.draw(slots, self.seats[slots, 0], 1)[:, 0])
        if self.may_wait:
            slots = np.flatnonzero(where)
            self.inner.expect_agents({slot: self._built_in(slot) for slot in slots.tolist()})

    def _built_in(self, slot: int) -> dict[int, str]:
        """The seats that one of the inner batch's own agents plays, with its name."""
        agent = self.opponent
        if isinstance(agent, Mix):
            agent = agent.members[agent.drawn[slot]]
        if not isinstance(agent, BuiltInBot | RandomBot):
            return {}
        others = set(range(self.inner.spec.seats)) - {int(self.seats[slot, 0])}
        return dict.fromkeys(others, agent.name)

    def step(self, actions: np.ndarray, where: Where = None) -> None:
        super().step(actions, where)
        if isinstance(self.opponent, Mix):
            slots = np.flatnonzero(chosen_slots(self, where) & self.buffers.game_over)
            self.opponent.record(slots, self.buffers.outcomes[slots, 0])

    def _own_moves(self, where: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        acting = self.inner.buffers.acting
        where = where & acting.any(axis=1) & ~self._ours(acting)[:, 0]
        return where, self._opponent_actions(where)

    def _inner_actions(self, actions: np.ndarray, where: np.ndarray) -> np.ndarray:
        joined = self._opponent_actions(where)
        joined[self._every_slot, self.seats] = actions
        return joined

    def _opponent_actions(self, where: np.ndarray) -> np.ndarray:
        inner = self.inner
        wanted = inner.buffers.acting & where[:, None]
        wanted[self._every_slot, self.seats] = False
        actions = choose_actions(self.opponent, inner, wanted, self._streams)
        legal = is_legal(inner.spec, inner.buffers.masks[wanted], actions[wanted])
        if not legal.all():
            slot = np.argwhere(wanted)[legal.argmin(), 0]
            raise SparringError(
                f"The opponent chose an illegal action in slot {slot}. It must follow its mask."
            )
        return actions

    def _state_arrays(self) -> dict[str, np.ndarray]:
        arrays = super()._state_arrays() | {"streams": self._streams.state}
        if isinstance(mix := self.opponent, Mix):
            # The count is in the name, so that the state of another mix does not fit.
            arrays[f"drawn_of_{len(mix.members)}"] = mix.drawn
        return arrays

    def _is_possible(self, stored: Mapping[str, np.ndarray]) -> bool:
        mix = self.opponent
        is_seated = not isinstance(mix, Mix) or mix.can_play(stored[f"drawn_of_{len(mix.members)}"])
        return is_seated and super()._is_possible(stored)
