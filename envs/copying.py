"""The arguments of `Batch.copy_slots`, checked, and the copying of arrays by them."""

from __future__ import annotations

from typing import Any

import numpy as np

from envs.batch import Batch, Seeds
from envs.checks import checked_array, checked_seeds
from envs.errors import SparringError


class Copying:
    """Slots `targets` of `batch` become copies of the slots `origins` of `source`.

    Attributes:
        slots, seats, seeds: By slot of `batch`, as `copy_slots` takes them.
    """

    def __init__(
        self, batch: Batch, source: Batch, slots: np.ndarray, seat: Any, seeds: Seeds
    ) -> None:
        if source is batch or not isinstance(source, Batch) or not _is_alike(source, batch):
            raise other_env()
        self._batch, self._source, self.seeds = batch, source, checked_seeds(batch, seeds)
        if self.seeds is not None:
            source.check_resampling()
            if seat is None and batch.spec.seats > 1:
                raise SparringError("Resampling needs the seat whose view is kept. Pass seat.")
        if np.ndim(seat) == 0:
            seat = np.full(batch.slots, 0 if seat is None else seat)
        self.slots, self.seats = (
            checked_array(name, values, (batch.slots,), "iu").astype(np.int64)
            for name, values in (("slots", slots), ("seat", seat))
        )
        (self.targets,) = (self.slots >= 0).nonzero()
        self.origins, self.is_whole = self.slots[self.targets], len(self.targets) == batch.slots
        if (last := self.slots.max()) >= source.slots:
            raise SparringError(f"There is no slot {last}. Use one from 0 to {source.slots - 1}.")
        if self.seats.min() < 0 or self.seats.max() >= batch.spec.seats:
            raise SparringError(f"There is no such seat. Use one from 0 to {batch.spec.seats - 1}.")

    def rows(self, array: np.ndarray, source: np.ndarray) -> None:
        array[self.targets] = source[self.origins]

    def check_acting(self) -> None:
        """For a game that shows a seat its position only when it is to act."""
        acting = self._source.buffers.acting[self.origins, self.seats[self.targets]]
        if self.seeds is not None and not acting.all():
            raise SparringError(
                "This game can be resampled only for a seat that is to act. Pass that seat, or "
                "reset the env if its episode has ended."
            )

    def buffers(self) -> None:
        """After a draw, what the waiting seats last saw is left out: it tells their secrets."""
        out, source = self._batch.buffers, self._source.buffers.arrays()
        for name, array in out.arrays().items():
            self.rows(array, source[name])
        if self.seeds is not None:
            waiting = ~out.acting & (self.slots >= 0)[:, None]
            for array in (*out.observations.values(), out.masks):
                array[waiting] = 0


def other_env() -> SparringError:
    return SparringError("Slots are copied between batches of one env. Make it with blank.")


def _is_alike(one: Batch, other: Batch) -> bool:
    return one.spec is other.spec or (
        one.spec.seats == other.spec.seats and one.spec.describe() == other.spec.describe()
    )
