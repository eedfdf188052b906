"""What an agent is asked, and how a batch's seats are played by one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np

from envs.agents.streams import RowRandom, Streams
from envs.batch import Batch
from envs.masks import forced_actions


@dataclass(frozen=True)
class Decisions:
    """The seats that must choose now, one a row.

    Each has more than one legal action, unless the env takes hand-overs.
    """

    batch: Batch
    #: Each row's slot and seat.
    slots: np.ndarray
    seats: np.ndarray
    #: uint8 [row, byte], packed.
    masks: np.ndarray
    #: Random numbers that follow from each row's game alone, whichever slot it is played in.
    rng: RowRandom

    @cached_property
    def observations(self) -> dict[str, np.ndarray]:
        """By `Spec.fields`: [row, ...]."""
        arrays = self.batch.buffers.observations
        return {name: array[self.slots, self.seats] for name, array in arrays.items()}

    @property
    def routes(self) -> np.ndarray:
        return self.batch.buffers.routes[self.slots, self.seats]

    def select(self, rows: np.ndarray) -> Decisions:
        slots, seats = self.slots[rows], self.seats[rows]
        rng = RowRandom(self.rng.streams, slots, seats)
        return Decisions(self.batch, slots, seats, self.masks[rows], rng)


@runtime_checkable
class Agent(Protocol):
    def choose(self, decisions: Decisions) -> np.ndarray:
        """A legal action for each row, as [row, component]."""


def choose_actions(agent: Agent, batch: Batch, wanted: np.ndarray, streams: Streams) -> np.ndarray:
    """Actions for `Batch.step`, for the seats that `wanted[slot, seat]` marks, and 0 elsewhere."""
    spec = batch.spec
    slots, seats = np.nonzero(wanted)
    masks = batch.buffers.masks[slots, seats]
    forced, chosen = forced_actions(spec, masks)
    # An agent that can be handed the seat may have a move where the mask has only one.
    if (free := ~forced | bool(spec.hand_overs)).any():
        rows = slots[free], seats[free]
        choices = agent.choose(Decisions(batch, *rows, masks[free], RowRandom(streams, *rows)))
        chosen[free] = np.reshape(choices, (len(rows[0]), -1))
    actions = np.zeros((batch.slots, spec.seats, len(spec.components)), spec.action_dtype)
    actions[slots, seats] = chosen
    return actions
