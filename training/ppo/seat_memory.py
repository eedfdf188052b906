"""Each seat's memory, in a batch that a policy with memory is playing."""

from __future__ import annotations

import numpy as np
import torch

from envs.batch import Batch, Wrapper
from envs.self_play import SelfPlay
from training.ppo.device import Lane
from training.ppo.tally import Tally

#: Its key in `Tally.running`, which is cleared, saved and moved with the episodes.
RUNNING_MEMORY = "memory"


def self_play_in(batch: Batch) -> SelfPlay | None:
    while isinstance(batch, Wrapper) and not isinstance(batch, SelfPlay):
        batch = batch.inner
    return batch if isinstance(batch, SelfPlay) else None


class SeatMemory:
    """It lives on the host, and goes to the device as a field of the observation does."""

    def __init__(self, batch: Batch, tally: Tally, size: int, lane: Lane) -> None:
        self._games, self._lane, shape = self_play_in(batch), lane, (batch.slots, size)
        seats = 1 if self._games is None else self._games.inner.spec.seats
        self._held = tally.running[RUNNING_MEMORY] = np.zeros(
            (batch.slots, seats, size), np.float32
        )
        self._slots = np.arange(batch.slots)
        self._shown, self._fetched = (lane.host_zeros(shape, self._held.dtype) for _ in range(2))
        #: [slot, size]: that of the seat on show, and on the device, what its decision leaves.
        self.shown, self._landing = torch.from_numpy(self._shown), torch.from_numpy(self._fetched)
        on_cpu = lane.device.type == "cpu"
        self.made = self._landing if on_cpu else torch.zeros(shape, device=lane.device)

    def show(self) -> None:
        self._shown[...] = self._held[self._slots, self._seats()]

    def fetch(self) -> None:
        """Call it within the lane, which must be waited for before `keep`."""
        if self.made is not self._landing:
            self._lane.copy(self._landing, self.made)

    def keep(self, decided: np.ndarray) -> None:
        """Before the step, while the seats that decided are still on show."""
        (slots,) = decided.nonzero()
        self._held[slots, self._seats(slots)] = self._fetched[slots]

    def forget(self, ended: np.ndarray) -> None:
        self._held[ended] = 0

    def _seats(self, slots: np.ndarray | slice = slice(None)) -> np.ndarray | int:
        return 0 if self._games is None else self._games.seats[slots, 0]
