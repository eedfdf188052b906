"""The Batch over any game that is written in C++."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

import numpy as np
import safetensors.numpy
from _sparring_native import batches, most_budget, search
from gymnasium import spaces

from envs.batch import SEARCH, Batch, Options, Seeds, Where
from envs.buffers import Buffers
from envs.checks import (
    MAX_THREADS,
    action_array,
    checked_seeds,
    checked_slot,
    checked_where,
    chosen_slots,
)
from envs.copying import Copying, other_env
from envs.errors import SparringError, unknown, whole_number
from envs.masks import FIRST_HAND_OVER, is_hand_over, is_legal, read_actions
from envs.rewards import Reward
from envs.search import Search, Settings, settings_for
from envs.spec import OBSERVATION, Spec
from envs.stored import Format, TooNew

STATE_FORMAT = Format("sparring-engine-state", 1)
MAX_SLOTS = 1 << 20
MAX_DECISIONS = 10**9
#: The core's index for the agent `random`, in a game that has none of its own.
UNIFORM_AGENT = -1
#: In a slot's history: its phase, which is 0 until it is reset.
PHASE = 1
#: Among the arguments of a core, after its slots.
THREADS = 0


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
    """`core` is the class that native/core/bindings/batch.h makes for a game.

    A game's subclass takes its own options, and passes the keywords of every batch on as `common`.
    """

    _make: Callable[[], NativeBatch]
    max_walks = search.max_walks

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        batch = super().__new__(cls)
        batch._make = partial(cls, *args, **kwargs)
        return batch

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle is a new batch with the same options, set to this one's state."""
        if (state := self.get_state()) is None:
            raise SparringError(
                "A game that was resampled, or that reset's options started, cannot be pickled. "
                "Use copy.deepcopy, or give those options when the env is made."
            )
        return self._make, (), state

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.copy()

    def __setstate__(self, state: bytes) -> None:
        self.set_state(state)

    def __init__(
        self,
        core: Any,
        spec: Spec,
        slots: int,
        options: Any,
        reward: Reward,
        *,
        threads: int = 1,
        skip_forced: bool = False,
    ) -> None:
        if tuple(reward.weights) != spec.reward_terms:
            raise SparringError(
                f"{type(self).__name__} has weights for {', '.join(reward.weights)}. Give one for "
                f"each of its game's terms, in their order: {', '.join(spec.reward_terms)}."
            )
        self.spec = spec
        self.playouts = getattr(core, "default_budget", 0)
        searches = (SEARCH,) if self.playouts else ()
        self.agents = tuple(dict.fromkeys(("random", *core.agents, *searches)))
        self._reward = reward
        self._arguments = (
            whole_number("threads", threads, 1, MAX_THREADS),
            bool(skip_forced),
            whole_number("max_decisions", spec.max_decisions, 1, MAX_DECISIONS),
            options,
            [reward.weights[term] for term in spec.reward_terms],
        )
        self._open(core, slots)

    def _open(self, core: Any, slots: int) -> None:
        """Makes the slots. A subclass that keeps something for each of them adds it to `blank`."""
        spec = self.spec
        self.slots = whole_number("num_envs", slots, 1, MAX_SLOTS)
        self._action_shape = (self.slots, spec.seats, len(spec.components))
        try:
            self._core = core(self.slots, *self._arguments)
            self.buffers = Buffers.allocate(spec, self.slots)
        except MemoryError:
            raise SparringError(f"{slots} envs do not fit in memory. Lower num_envs.") from None
        self.seat_moves = np.zeros((self.slots, spec.seats), np.int32)
        try:
            self._connect(self._core, self.buffers)
        except SparringError:
            raise SparringError(
                f"{type(self).__name__} has {spec.describe()}, and its C++ game has others. Make "
                "the Spec with native_spec, from a Box of kFeatures values of the type Feature."
            ) from None
        # A game that was resampled, or that reset's own options started, cannot be replayed.
        self._had_reset_options = False

    @property
    def adds_to_step(self) -> bool:
        """Whether `step` would now do more than step the engine. A subclass may know better."""
        return type(self).step is not NativeBatch.step

    @property
    def direct(self) -> batches.DirectBatch | None:
        return None if self._reward.function or self.adds_to_step else self._core

    def direct_agent(self, name: str) -> int:
        if name in (own := self._core.agents):
            return own.index(name)
        return UNIFORM_AGENT if name == "random" else batches.no_agent

    def reset_options(self, options: Mapping[str, Any]) -> Any:
        """The game's native options for a reset that was given `options`."""
        raise SparringError(f"This env's reset takes no options. Leave out {', '.join(options)}.")

    def reset(self, where: Where = None, seeds: Seeds = None, options: Options = None) -> None:
        if options is not None and not isinstance(options, Mapping):
            raise SparringError(f"reset's options are {options!r}. Pass a dict.")
        native_options = self.reset_options(options) if options else None
        seeds = checked_seeds(self, seeds)
        where = self._where(where)
        self._core.reset(where, seeds, native_options)
        all_restarted = seeds is not None and (where is None or bool(where.all()))
        self._had_reset_options = bool(options) or (self._had_reset_options and not all_restarted)

    def step(self, actions: np.ndarray, where: Where = None) -> None:
        where = self._where(where)
        if self._reward.function is None:
            return self._move(actions, where)
        # The caller's `where` may be one of the arrays that a step writes.
        where, before = None if where is None else where.copy(), self._reward.look(self, where)
        self._move(actions, where)
        self._reward.apply_function(self, where, before)

    def _move(self, actions: np.ndarray, where: Where) -> None:
        self._core.step(where, action_array(self, actions))

    def use_buffers(self, buffers: Buffers) -> None:
        super().use_buffers(buffers)
        self._connect(self._core, buffers)

    def _connect(self, core: Any, buffers: Buffers) -> None:
        core.write_to(buffers.arrays() | {"seat_moves": self.seat_moves})

    def agent_actions(self, name: str, where: Where = None) -> np.ndarray:
        if name not in self.agents:
            raise unknown("built-in agent", name, self.agents)
        if (index := self.direct_agent(name)) == batches.no_agent:
            return self.search_actions(self.playouts, where)
        actions = np.zeros(self._action_shape, np.uint16)
        self._core.agent_actions(self._where(where), index, actions)
        return actions

    def search_actions(self, budget: int, where: Where = None) -> np.ndarray:
        if not self.playouts:
            return super().search_actions(budget, where)
        actions = np.zeros(self._action_shape, np.uint16)
        env = self.made_from and self.made_from[0]
        settings = settings_for(env, self, guided=False, simulations=budget)
        slots, seats = (self.buffers.acting & chosen_slots(self, where)[:, None]).nonzero()
        actions[slots, seats] = Search(self, settings).run(slots, seats).actions
        return actions

    @property
    def forest_key(self) -> object:
        return self._core

    def forest(self, settings: Settings, guided: bool) -> Any:
        if not hasattr(self._core, "forest"):
            raise SparringError(
                f"{type(self).__name__} is not bound to the tree search. Call bind_tree_search in "
                "its bindings, as docs/search.md shows."
            )
        reward = self._reward
        if settings.reward is not None:
            reward = Reward(reward.defaults, settings.reward)
        if guided:
            reward.check_searchable()
        script = settings.script(("random", *self._core.agents))
        return self._core.forest(
            settings.native(),
            settings.simulations,
            [reward.weights[term] for term in self.spec.reward_terms] if guided else [],
            reward.pay if guided and reward.function else None,
            batches.no_agent if script is None else self.direct_agent(script),
            self.spec.real_time,
            self._arguments[THREADS],
            settings.options,
        )

    def check_resampling(self) -> None:
        if not self._core.resamples:
            raise SparringError(
                f"{type(self).__name__} cannot draw anew what a seat cannot see, so a search or a "
                "fork of it would cheat. Give its C++ game `resample`, as docs/search.md shows."
            )

    def blank(self, slots: int) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(self.__getstate__())
        twin._open(type(self._core), slots)
        twin._make = partial(_blank_of, self._make, twin.slots)
        return twin

    def copy_bytes(self) -> int:
        return super().copy_bytes() + self._core.slot_bytes

    def copy_slots(
        self, source: Batch, slots: np.ndarray, seat: Any = None, seeds: Seeds = None
    ) -> None:
        copying = Copying(self, source, slots, seat, seeds)
        if not (isinstance(source, NativeBatch) and type(source._core) is type(self._core)):
            raise other_env()
        self._core.copy_slots(source._core, copying.slots, copying.seats, copying.seeds)
        is_unsaved = seeds is not None or source._had_reset_options
        self._had_reset_options = is_unsaved or (self._had_reset_options and not copying.is_whole)

    def random_steps(self, count: int, seed: int, observed: bool) -> int:
        """Plays at least `count` random steps in the engine alone, and returns how many.

        It touches no slot, and any number of threads may call it at once.
        """
        return self._core.random_steps(count, seed, observed)

    def seen_by(self, slot: int, seat: int) -> np.ndarray:
        """A seat's observation, in a slot that has been reset."""
        if not self._read(self._core.history, slot)[PHASE]:
            raise SparringError(f"Slot {slot} has no game. Reset it.")
        if self.spec.seats > 1:
            self._core.show_every_seat()
        return self.buffers.observations[OBSERVATION][slot, seat]

    def failure(self, slot: int) -> str:
        return self._read(self._core.failure, slot)

    def action_name(self, slot: int, seat: int, action: Any) -> str:
        slot = checked_slot(self, slot)
        seat = whole_number("seat", seat, 0, self.spec.seats - 1)
        components, out = read_actions(self.spec, action, ()), self.buffers
        if is_hand_over(self.spec, components):
            return f"As {self._core.agents[components[0] - FIRST_HAND_OVER]} plays"
        mask = out.masks[slot, seat]
        if out.acting[slot, seat] and is_legal(self.spec, mask[None], components[None]):
            words = self.move_words(slot, seat, components.tolist())
            return words[:1].upper() + words[1:]
        return f"Illegal: {super().action_name(slot, seat, action)}"

    def move_words(self, slot: int, seat: int, action: list[int]) -> str:
        """For a game to override: `action_name` of a legal action."""
        return super().action_name(slot, seat, action)

    def get_state(self) -> bytes | None:
        """Each slot's seed and its actions since, which `set_state` plays again.

        So a state is small, fits any build and platform, and cannot describe an impossible game.
        """
        if self._had_reset_options:
            return None
        self._core.show_every_seat()
        seeds, phases, histories = zip(*map(self._core.history, range(self.slots)), strict=True)
        arrays: dict[str, np.ndarray] = {
            "version": np.array([STATE_FORMAT.version], np.uint32),
            "seeds": np.array(seeds, np.uint64),
            "phases": np.array(phases, np.uint8),
            "lengths": np.array([len(history) // 2 for history in histories], np.uint32),
            "actions": np.frombuffer(b"".join(histories), np.uint16),
            # Kept, since a replay does not call the user's reward function.
            "rewards": self.buffers.rewards,
            "view": np.array([_checksum(self.buffers)], np.uint32),
        }
        return safetensors.numpy.save(arrays)

    def set_state(self, state: bytes) -> None:
        replayed = Buffers.allocate(self.spec, self.slots)
        try:
            saved = safetensors.numpy.load(state)
            STATE_FORMAT.check(saved["version"].item(), "The saved env state")
            if (count := len(saved["seeds"])) == self.slots:
                core = self._replay(saved, replayed)
        except TooNew:
            raise
        except (safetensors.SafetensorError, LookupError, TypeError, ValueError):
            raise SparringError(
                "The saved env state is damaged, or is of other options or rules. Reset the env."
            ) from None
        if count != self.slots:
            raise SparringError(
                f"The saved env state is of {count} envs, not {self.slots}. "
                "Use as many, or reset the env."
            )
        self.buffers.copy_from(replayed)
        self._connect(core, self.buffers)
        self._core, self._had_reset_options = core, False

    def _replay(self, saved: Mapping[str, np.ndarray], buffers: Buffers) -> Any:
        """A new core that has played the saved games, and written them into `buffers`."""
        layout = {
            "seeds": (np.uint64, (self.slots,)),
            "phases": (np.uint8, (self.slots,)),
            "lengths": (np.uint32, (self.slots,)),
            "actions": (np.uint16, (saved["lengths"].sum(),)),
            "rewards": (np.float32, buffers.rewards.shape),
            "view": (np.uint32, (1,)),
        }
        is_whole = all((saved[name].dtype, saved[name].shape) == layout[name] for name in layout)
        if not (is_whole and np.isfinite(saved["rewards"]).all()):
            raise ValueError("its arrays do not add up")
        core = type(self._core)(self.slots, *self._arguments)
        self._connect(core, buffers)
        histories = np.split(saved["actions"], np.cumsum(saved["lengths"], dtype=np.int64)[:-1])
        for slot, history in enumerate(histories):
            seed, phase = int(saved["seeds"][slot]), int(saved["phases"][slot])
            core.replay(slot, seed, phase, history.astype(np.int64))
        if _checksum(buffers) != saved["view"][0]:
            raise ValueError("the replay ended somewhere else")
        buffers.rewards[...] = saved["rewards"]
        return core

    def _read(self, method: Callable[[int], Any], slot: int) -> Any:
        """What one of the core's methods copies out of a slot."""
        return method(checked_slot(self, slot))

    def _where(self, where: Where) -> np.ndarray | None:
        return checked_where(self, where)


def _blank_of(make: Callable[[], NativeBatch], slots: int) -> NativeBatch:
    return make().blank(slots)


def checked_budget(budget: object) -> int:
    return whole_number("The search's budget", budget, 1, most_budget)


def _checksum(buffers: Buffers) -> int:
    return zlib.crc32(buffers.observations[OBSERVATION].data, zlib.crc32(buffers.masks.data))
