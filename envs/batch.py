"""The Batch protocol: many games side by side, stepped through shared arrays."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from envs.breakdowns import Breakdown
from envs.buffers import Buffers
from envs.errors import SparringError, unknown
from envs.extension import engine
from envs.figures import Figures
from envs.layouts import Layout
from envs.masks import read_actions
from envs.pictures import Picture
from envs.pictures.plain import text_picture
from envs.spec import OBSERVATION, Spec

if TYPE_CHECKING:
    from _sparring_native import batches

SEARCH = "search"
#: Booleans by slot: the slots that a call is for. None is all of them.
Where = np.ndarray | None
#: uint64 by slot.
Seeds = np.ndarray | None
#: What Gymnasium's `reset` takes as `options`.
Options = Mapping[str, Any] | None


class PlayedOut(NamedTuple):
    """A whole game that built-in agents played."""

    #: By seat.
    outcomes: Sequence[int]
    returns: Sequence[float]
    #: Each seat's moves.
    moves: int
    stats: Sequence[float]


def agent_names(seats: int) -> list[str]:
    """What PettingZoo calls the seats."""
    return [f"player_{seat}" for seat in range(seats)]


class Batch(ABC):
    """`slots` games, which write their results in place into `buffers`.

    A batch never resets by itself, so a final observation is never lost. A call leaves the rows
    of the slots outside its `where` as they are.

    An episode is what a learner sees end, and a game is what an evaluation counts. They are the
    same thing except where one game holds several episodes, as a Slay run holds its fights.
    """

    spec: Spec
    slots: int
    buffers: Buffers
    #: Names that `agent_actions` takes.
    agents: tuple[str, ...] = ()
    #: Whether a live slot can have no seat acting. Stepping such a slot waits a little for it.
    may_wait = False
    #: Whether one message steps many slots, so that it takes many to be worth its cost.
    batches_messages = False
    #: For a vector env: every slot that has a game steps in each call, and this many in one env.
    is_lockstep, envs_together = False, 1
    #: Whether any slot can be reset at any time, with a seed of its own.
    resets_each = True
    #: int64 by slot, in a batch with figures of each seat's own: whose count, or -1 for all.
    figure_seats: np.ndarray | None = None
    #: Whether it gains from `expect_agents`.
    expects_agents = False
    #: Whether it has `play_out`, with its present options.
    plays_out = False
    #: The steps a second at which a game is pleasant to watch.
    render_fps = 4
    #: The kinds of event by which an evaluation says where an agent does badly.
    breakdowns: tuple[Breakdown, ...] = ()
    #: The id and the options that `make_batch` made it from, if it did.
    made_from: tuple[str, Mapping[str, Any]] | None = None
    #: int32 [slot, seat]: of the moves in `buffers.elapsed`, those in which each seat acted. A
    #: batch needs it only if it has several seats and plays forced moves itself.
    seat_moves: np.ndarray | None = None
    #: What a search may take for granted here, as keywords of `envs.search.Settings`.
    search_settings: Mapping[str, Any] = MappingProxyType({})
    #: How many copies of one slot a search may play at once.
    max_walks = 1
    #: The default budget of a search with no policy, where that is the built-in agent `search`.
    playouts = 0
    #: The cached properties that point into `buffers`. Other buffers, or a copy, get their own.
    _bound_to_buffers: tuple[str, ...] = ("rows", "copier")

    @cached_property
    def rows(self) -> batches.Rows:
        """`buffers`, for native code."""
        return engine().batches.Rows(self.buffers, self.spec)

    @cached_property
    def copier(self) -> Any:
        """What the views read `buffers` with: see native/core/bindings/copier.cpp."""
        agents = agent_names(self.spec.seats)
        return engine().batches.Copier(self.rows, self.buffers, self.spec, agents)

    @property
    def direct(self) -> batches.DirectBatch | None:
        """The engine, if stepping that is all that `step` would do now."""
        return None

    def direct_agent(self, name: str) -> int:
        """The number by which `direct` knows one of `agents`."""
        return engine().batches.no_agent

    def __getstate__(self) -> dict[str, Any]:
        return {name: own for name, own in vars(self).items() if name not in self._bound_to_buffers}

    @abstractmethod
    def reset(self, where: Where = None, seeds: Seeds = None, options: Options = None) -> None:
        """Starts an episode.

        With `seeds` a slot starts afresh. Without, it carries on with its game, or with the next
        game of its own seed stream.
        """

    @abstractmethod
    def step(self, actions: np.ndarray, where: Where = None) -> None:
        """Plays `actions[slot, seat]`, a row of `Spec.action_width`, for each seat that is acting.

        An illegal action, or a slot that needs a reset, raises before any slot moves.
        """

    def use_buffers(self, buffers: Buffers) -> None:
        """Writes into the caller's arrays (pinned or shared memory, say) from now on."""
        buffers.check(self.spec, self.slots)
        buffers.copy_from(self.buffers)
        self.buffers = buffers
        for name in self._bound_to_buffers:
            vars(self).pop(name, None)

    def agent_actions(self, name: str, where: Where = None) -> np.ndarray:
        """What a built-in agent would play, as `step` takes it."""
        raise unknown("built-in agent", name, self.agents)

    def search_actions(self, budget: int, where: Where = None) -> np.ndarray:
        """What the engine's own search would play after `budget` simulations a decision."""
        raise SparringError(f"This env has no search that takes a budget. Write just {SEARCH}.")

    @property
    def searched(self) -> Batch:
        """The batch whose games a search copies: this one, or the one that it wraps."""
        return self

    def searched_seats(self, slots: np.ndarray, seats: np.ndarray) -> np.ndarray:
        """The seats of `searched` that these stand for."""
        return seats

    def layout_for(self, spec: Spec) -> Layout | None:
        """Its games in the spaces of `spec`, if those are another layout of its game.

        It is asked on each step, for a stored policy whose spaces are not the batch's.
        """
        return None

    def check_resampling(self) -> None:
        """Raises unless a game can be copied, with what a seat cannot see drawn anew."""
        raise _cannot_copy()

    def blank(self, slots: int) -> Batch:
        """A batch of the same env and options, which has no games yet."""
        raise _cannot_copy()

    def copy_bytes(self) -> int:
        """About how much memory a copy of one of its games takes."""
        return sum(array.nbytes for array in self.buffers.arrays().values()) // self.slots

    def copy_slots(
        self, source: Batch, slots: np.ndarray, seat: Any = None, seeds: Seeds = None
    ) -> None:
        """Makes each slot `i` a copy of `source`'s slot `slots[i]`, unless that is -1.

        With `seeds`, what `seat` cannot see is drawn anew. `seat` is a number, or one by slot.
        """
        raise _cannot_copy()

    def copy(self) -> Self:
        """A batch whose games go on exactly as these would."""
        twin: Any = self.blank(self.slots)
        twin.copy_slots(self, np.arange(self.slots))
        return twin

    def simulator(self, slot: int) -> Any:
        """The slot's position as an `envs.search.simulator.Simulator`, if there is no `forest`."""
        raise _cannot_copy()

    def settle(self) -> None:  # noqa: B027 - most copies answer at once
        """Sends the moves that its simulators' copies have put off."""

    def forest(self, settings: Any, guided: bool) -> Any:
        """For a game in C++: the engine's own searches of its slots."""
        return None

    @property
    def forest_key(self) -> object:
        """What a `forest` reads, and is of no use without. None if the batch has none."""
        return None

    def expect_agents(self, expected: Mapping[int, Mapping[int, str]]) -> None:  # noqa: B027
        """By slot and seat: the built-in agent that will be asked for all its moves in this game.

        It is called only if the batch `expects_agents`. That can then leave a slot waiting while
        the agent thinks, or play its moves as part of another seat's step.
        """

    def play_out(self, seed: int, agents: Sequence[str]) -> PlayedOut:
        """The game that `step` would play between these built-in agents, but faster.

        It touches no slot, and any number of threads may call it at once.
        """
        raise SparringError("This env cannot play a game out by itself. Step it instead.")

    def named(self, observations: Any) -> Any:
        """Observations [row, ...] as dicts or record arrays by name, for a reward function.

        They come as one array, or by field where the space is a Dict.
        """
        return observations if isinstance(observations, dict) else {OBSERVATION: observations}

    def take_figures(self) -> Figures:
        """The numbers that a user's env has put in its `info` since the last call."""
        return {}

    def events(self, kind: Breakdown, slots: np.ndarray) -> np.ndarray:
        """For one of its `breakdowns`: those of the games that have just ended in these slots.

        A row holds the slot, the label's index and the figures.
        """
        raise NotImplementedError

    def failure(self, slot: int) -> str:
        """Why `buffers.failed[slot]` is set."""
        return ""

    def cap_reached(self, slot: int) -> str:
        """What a slot that was truncated without a fault had too many of."""
        return "decisions"

    def render(self, slot: int) -> str:
        raise SparringError("This env cannot be rendered as text.")

    def picture(self, slot: int, you: int | None = None) -> Picture:
        """The game as a spectator sees it, with the seat `you` marked. By default, its text."""
        return text_picture(self.render(slot))

    def action_name(self, slot: int, seat: int, action: Any) -> str:
        """In a few words: what an action, a number or its components, would do if played now."""
        numbers, count = read_actions(self.spec, action, ()).tolist(), len(self.spec.components)
        words = [str(int(n)) for n in numbers[:count]] + [f"{n:.4g}" for n in numbers[count:]]
        return ", ".join(words)

    def choice_name(self, slot: int, seat: int, values: Sequence[int]) -> str:
        """For a menu that asks for one component at a time: the name of the last of `values`."""
        if self.spec.action_width == 1:
            return self.action_name(slot, seat, values)
        return str(values[-1])

    def get_state(self) -> bytes | None:
        """All that `set_state` needs to carry on exactly, or None if the games cannot be saved."""
        return None

    def set_state(self, state: bytes) -> None:
        """Restores every slot and the buffers, or raises SparringError and changes nothing."""
        raise SparringError("This env cannot restore a saved state. Reset it instead.")

    def close(self) -> None:  # noqa: B027 - most batches hold nothing to release
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def check_listable(spec: Spec) -> None:
    if spec.reals:
        raise SparringError(
            "A search lists the legal actions, and this env's are continuous, or partly so. Make "
            "them discrete, or use PPO with no search."
        )


def _cannot_copy() -> SparringError:
    return SparringError(
        "This env's games cannot be copied, so they cannot be searched or forked. Give its "
        "batch `check_resampling`, `blank`, `copy_slots` and `simulator`."
    )


class Wrapper(Batch):
    """A batch over another's games. It shows them as they are, and closes them."""

    def __init__(self, inner: Batch) -> None:
        self.inner, self.spec, self.buffers = inner, inner.spec, inner.buffers
        self.slots, self.agents = inner.slots, inner.agents
        self.may_wait, self.render_fps = inner.may_wait, inner.render_fps

    def copy_bytes(self) -> int:
        return super().copy_bytes() + self.inner.copy_bytes()

    def take_figures(self) -> Figures:
        return self.inner.take_figures()

    def failure(self, slot: int) -> str:
        return self.inner.failure(slot)

    def cap_reached(self, slot: int) -> str:
        return self.inner.cap_reached(slot)

    def render(self, slot: int) -> str:
        return self.inner.render(slot)

    def picture(self, slot: int, you: int | None = None) -> Picture:
        return self.inner.picture(slot, you)

    def close(self) -> None:
        self.inner.close()


class View:
    """A standard env API over a batch. An adapter finds it under a user's wrappers."""

    batch: Batch
    #: The 64-bit seed that each 31-bit one stands for, since a user's wrappers get only those.
    full_seeds: Mapping[int, int] = MappingProxyType({})
    #: The seed and the options that reached the last `reset`.
    last_reset: tuple[int | None, Mapping[str, Any] | None] = (None, None)

    def game_spec(self) -> Spec:
        """The batch's spec, whose `wraps` names this env if it is one of our ids."""
        return self.batch.spec

    def packed_masks(self) -> np.ndarray:
        """[slot, byte], for the first seat."""
        return self.batch.buffers.masks[:, 0]

    def detach(self, seat: int = 0, seed: int | None = None) -> None:
        """Goes on with a copy of its batch. With a seed, what `seat` cannot see is drawn anew."""
        source, self.batch = self.batch, self.batch.blank(1)
        seeds = None if seed is None else np.array([seed], np.uint64)
        self.batch.copy_slots(source, np.zeros(1, np.int64), seat, seeds)
