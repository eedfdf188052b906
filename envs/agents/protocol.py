"""What an agent is asked, and how a batch's seats are played by one."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np

from envs.agents.streams import RowRandom, Streams
from envs.batch import Batch
from envs.buffers import Buffers
from envs.errors import SparringError
from envs.masks import as_float32, forced_actions


@dataclass(frozen=True)
class Decisions:
    """The seats that must choose now, one a row.

    Each has more than one legal action, unless the agent `sees_forced_moves`, or the env lets a
    built-in agent take the move over.
    """

    batch: Batch
    #: Each row's slot and seat.
    slots: np.ndarray
    seats: np.ndarray
    #: uint8 [row, byte], packed.
    masks: np.ndarray
    #: Random numbers that depend only on each row's game, and not on the slot that plays it.
    rng: RowRandom

    @cached_property
    def observations(self) -> dict[str, np.ndarray]:
        """By `Spec.fields`: [row, ...]."""
        arrays = self.batch.buffers.observations
        return {name: array[self.slots, self.seats] for name, array in arrays.items()}

    @property
    def routes(self) -> np.ndarray:
        return self.batch.buffers.routes[self.slots, self.seats]

    @property
    def starts(self) -> np.ndarray:
        """bool [row]: whether this is the seat's first decision of its episode."""
        return self.rng.streams.starts[self.slots, self.seats]

    def recall(self, size: int) -> np.ndarray:
        """float32 [row, size]: what each seat last `remember`ed in this episode, or else zeros."""
        return self.rng.streams.widen(size)[self.slots, self.seats, :size]

    def remember(self, memory: np.ndarray) -> None:
        size = memory.shape[1]
        self.rng.streams.widen(size)[self.slots, self.seats, :size] = memory

    def select(self, rows: np.ndarray) -> Decisions:
        slots, seats = self.slots[rows], self.seats[rows]
        rng = RowRandom(self.rng.streams, slots, seats)
        return Decisions(self.batch, slots, seats, self.masks[rows], rng)


@runtime_checkable
class Agent(Protocol):
    """Whatever fills a seat: a script, a policy, a search, a person, a function or a program.

    The arena checks its actions, unless it has a true attribute `follows_mask`. It is asked
    for forced moves only if it has a true attribute `sees_forced_moves`.
    """

    def choose(self, decisions: Decisions) -> np.ndarray:
        """A legal action for each row, as [row, component]."""


def name_of(agent: object) -> str:
    """What a table or an error calls an agent, loaded or not."""
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent)
    return str(getattr(agent, "name", None) or getattr(agent, "__name__", type(agent).__name__))


def sees_forced_moves(agent: object) -> np.ndarray | bool:
    return getattr(agent, "sees_forced_moves", False)


def choose_actions(agent: Agent, batch: Batch, wanted: np.ndarray, streams: Streams) -> np.ndarray:
    """Actions for `Batch.step`, for the seats that `wanted[slot, seat]` marks, and 0 elsewhere."""
    spec = batch.spec
    actions = np.zeros((batch.slots, spec.seats, spec.action_width), spec.action_dtype)
    slots, seats = wanted.nonzero()
    masks = batch.buffers.masks[slots, seats]
    # A built-in agent that takes a move over may have choices that the mask does not show.
    if len(slots) and not spec.hand_overs and (sees := sees_forced_moves(agent)) is not True:
        forced, actions[slots, seats] = forced_actions(spec, masks)
        if isinstance(sees, np.ndarray):
            forced &= ~sees[slots]
        if np.count_nonzero(forced):
            slots, seats, masks = slots[~forced], seats[~forced], masks[~forced]
    if len(slots):
        choices = agent.choose(
            Decisions(batch, slots, seats, masks, RowRandom(streams, slots, seats))
        )
        streams.starts[slots, seats] = False
        choices = np.asarray(choices).reshape(len(slots), -1)
        choices = as_float32(choices) if spec.reals else choices
        actions[slots, seats] = stored = choices.astype(actions.dtype, copy=False)
        if stored is not choices and (changed := stored != choices).any():
            raise SparringError(
                f"{name_of(agent)} chose {choices[changed][0]}, which is an illegal action. It "
                "must follow its mask."
            )
    return actions


def choose_by_seat(
    agents: Sequence[Agent], batch: Batch, wanted: np.ndarray, streams: Streams
) -> np.ndarray:
    """`choose_actions` with an agent for each seat. One that has several seats is asked once."""
    distinct = {id(agent): agent for agent in agents}.values()
    if len(distinct) == 1:
        return choose_actions(agents[0], batch, wanted, streams)
    actions, *others = (
        choose_actions(agent, batch, wanted & [each is agent for each in agents], streams)
        for agent in distinct
    )
    return sum(others, actions)


def forfeited_slots(
    forfeits: Iterable[tuple[int, int]], out: Buffers, stepped: np.ndarray
) -> set[int]:
    """Of the slots that have just been stepped, those whose game a forfeit now ends.

    A game that is between two episodes cannot be left, so it ends a step into the next.
    """
    due = stepped & (out.game_over | ~out.ended)
    return {slot for slot, _ in forfeits if due[slot]}
