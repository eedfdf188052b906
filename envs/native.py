"""The Batch over any game that is written in C++."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

import numpy as np
from _sparring_native import most_budget
from gymnasium import spaces

from envs.batch import SEARCH, Batch
from envs.buffers import Buffers
from envs.checks import MAX_THREADS, checked_array, checked_seeds, checked_slot
from envs.errors import SparringError, unknown, whole_number
from envs.masks import FIRST_HAND_OVER, is_hand_over, is_legal, read_actions
from envs.native_state import replay_state, save_state
from envs.rewards import Reward
from envs.spec import OBSERVATION, Spec

MAX_SLOTS = 1 << 20
MAX_DECISIONS = 10**9
#: `random`, in a game that brings none of its own.
UNIFORM_AGENT = -1
#: In a slot's history: its phase, which is 0 until it is reset.
PHASE = 1


def native_spec(core: Any, observation_space: spaces.Box, **fields: Any) -> Spec:
    """The Spec that follows from a game's constants. `fields` add to it, or replace its own."""
    sizes = core.components
    actions = spaces.Discrete(sizes[0]) if len(sizes) == 1 else spaces.MultiDiscrete(sizes)
    known = {
        "action_space": actions,
        "seats": core.seats,
        "depends_on": dict(core.depends_on),
        "reward_terms": tuple(core.terms),
        "stats": tuple(core.stats),
        "max_decisions": core.decision_cap,
        "hand_overs": core.hand_overs,
    }
    return Spec(observation_space, **known | fields)


class NativeBatch(Batch):
    """`core` is the class that native/core/bindings/batch.h makes for a game."""

    _make: Callable[[], NativeBatch]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        batch = super().__new__(cls)
        batch._make = partial(cls, *args, **kwargs)
        return batch

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle is a new batch with the same options, set to this one's state."""
        if (state := self.get_state()) is None:
            raise SparringError(
                "A game that reset's options started cannot be copied or pickled. Give those "
                "options when the env is made."
            )
        return self._make, (), state

    def __setstate__(self, state: bytes) -> None:
        self.set_state(state)

    def __init__(
        self,
        core: Any,
        spec: Spec,
        slots: int,
        *,
        threads: int,
        skip_forced: bool,
        options: Any,
        reward: Reward,
    ) -> None:
        if tuple(reward.weights) != spec.reward_terms:
            raise SparringError(
                f"{type(self).__name__} has weights for {', '.join(reward.weights)}. Give one for "
                f"each of its game's terms, in their order: {', '.join(spec.reward_terms)}."
            )
        self.spec = spec
        self.slots = whole_number("num_envs", slots, 1, MAX_SLOTS)
        searches = (SEARCH,) if hasattr(core, "default_budget") else ()
        self.agents = tuple(dict.fromkeys(("random", *core.agents, *searches)))
        self._reward = reward
        self._action_shape = (self.slots, spec.seats, len(spec.components))
        self._arguments = (
            self.slots,
            whole_number("threads", threads, 1, MAX_THREADS),
            bool(skip_forced),
            whole_number("max_decisions", spec.max_decisions, 1, MAX_DECISIONS),
            options,
            [reward.weights[term] for term in spec.reward_terms],
        )
        try:
            self._core = core(*self._arguments)
            self.buffers = Buffers.allocate(spec, self.slots)
        except MemoryError:
            raise SparringError(f"{slots} envs do not fit in memory. Lower num_envs.") from None
        try:
            self._core.write_to(self.buffers.arrays())
        except ValueError:
            raise SparringError(
                f"{type(self).__name__} has {spec.describe()}, and its C++ game has others. Make "
                "the Spec with native_spec, from a Box of kFeatures values of the type Feature."
            ) from None
        # A game that reset's own options started cannot be replayed from the batch's.
        self._had_reset_options = False

    def reset_options(self, options: Mapping[str, Any]) -> Any:
        """The game's native options for a reset that was given `options`."""
        raise SparringError(f"This env's reset takes no options. Leave out {', '.join(options)}.")

    def reset(
        self,
        where: np.ndarray | None = None,
        seeds: np.ndarray | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        if options is not None and not isinstance(options, Mapping):
            raise SparringError(f"reset's options are {options!r}. Pass a dict.")
        native_options = self.reset_options(options) if options else None
        seeds = checked_seeds(self, seeds)
        where = self._where(where)
        self._core.reset(where, seeds, native_options)
        all_afresh = seeds is not None and (where is None or bool(where.all()))
        self._had_reset_options = bool(options) or (self._had_reset_options and not all_afresh)

    def step(self, actions: np.ndarray, where: np.ndarray | None = None) -> None:
        where = self._where(where)
        self._move(actions, where)
        self._reward.apply_function(self.buffers, where)

    def _move(self, actions: np.ndarray, where: np.ndarray | None) -> None:
        actions = checked_array("actions", actions, self._action_shape, "iu")
        try:
            self._core.step(where, actions.astype(np.int64, copy=False))
        except ValueError as error:
            raise SparringError(str(error)) from None

    def use_buffers(self, buffers: Buffers) -> None:
        super().use_buffers(buffers)
        self._core.write_to(buffers.arrays())

    def agent_actions(self, name: str, where: np.ndarray | None = None) -> np.ndarray:
        if name not in self.agents:
            raise unknown("built-in agent", name, self.agents)
        own = self._core.agents
        if name == SEARCH and name not in own:
            return self.search_actions(self._core.default_budget, where)
        actions = np.zeros(self._action_shape, np.uint16)
        index = own.index(name) if name in own else UNIFORM_AGENT
        self._core.agent_actions(self._where(where), index, actions)
        return actions

    def search_actions(self, budget: int, where: np.ndarray | None = None) -> np.ndarray:
        if not hasattr(self._core, "search"):
            return super().search_actions(budget, where)
        actions = np.zeros(self._action_shape, np.uint16)
        self._core.search(self._where(where), checked_budget(budget), actions)
        return actions

    def random_steps(self, count: int, seed: int, observed: bool) -> int:
        """Plays at least `count` random steps in the engine alone, and returns how many.

        It touches no slot, and any number of threads may call it at once.
        """
        return self._core.random_steps(count, seed, observed)

    def seen_by(self, slot: int, seat: int) -> np.ndarray:
        """A seat's observation, in a slot that has been reset."""
        if not self._read(self._core.history, slot)[PHASE]:
            raise SparringError(f"Slot {slot} has no game. Reset it.")
        return self.buffers.observations[OBSERVATION][slot, seat]

    def failure(self, slot: int) -> str:
        return self._read(self._core.failure, slot)

    def action_name(self, slot: int, seat: int, action: Any) -> str:
        slot = checked_slot(self, slot)
        seat = whole_number("seat", seat, 0, self.spec.seats - 1)
        components, out = read_actions(self.spec, action, ()), self.buffers
        if is_hand_over(self.spec, components):
            return f"As {self._core.agents[components[0] - FIRST_HAND_OVER]} plays"
        if out.acting[slot, seat] and is_legal(
            self.spec, out.masks[slot, seat, None], components[None]
        ):
            words = self.move_words(slot, seat, components.tolist())
            return words[:1].upper() + words[1:]
        return f"Illegal: {super().action_name(slot, seat, action)}"

    def move_words(self, slot: int, seat: int, action: list[int]) -> str:
        """A game's part of `action_name`, which is asked only about a legal action."""
        return super().action_name(slot, seat, action)

    def get_state(self) -> bytes | None:
        return None if self._had_reset_options else save_state(self._core, self.buffers)

    def set_state(self, state: bytes) -> None:
        replayed = Buffers.allocate(self.spec, self.slots)
        make: Any = type(self._core)
        core = replay_state(state, partial(make, *self._arguments), replayed)
        self.buffers.copy_from(replayed)
        core.write_to(self.buffers.arrays())
        self._core, self._had_reset_options = core, False

    def _read(self, method: Callable[[int], Any], slot: int) -> Any:
        """What one of the core's methods copies out of a slot."""
        try:
            return method(checked_slot(self, slot))
        except ValueError as error:
            raise SparringError(str(error)) from None

    def _where(self, where: np.ndarray | None) -> np.ndarray | None:
        return None if where is None else checked_array("where", where, (self.slots,), "b")


def checked_budget(budget: object) -> int:
    return whole_number("The search's budget", budget, 1, most_budget)
