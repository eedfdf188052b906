"""What the vector envs that `fork` returns have in common."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from envs.batch import Batch
from envs.checks import MAX_SEED
from envs.errors import SparringError, whole_number
from envs.seeds import RANGE_BITS, SeedRange, draw_seeds, next_seed
from envs.views.base import VectorView

MAX_COPIES, MAX_GIGABYTES = 1 << 20, 4


class Forked(VectorView):
    """Copies of another view's games. It starts in their position, and a reset goes back there."""

    def _copy(
        self, source: Batch, copies: int, resample: bool, seat: int, steps_left: int | None
    ) -> Batch:
        """The batch for the copies. `steps_left` is for a game whose view keeps the time."""
        copies = whole_number("copies", copies, 1, MAX_COPIES // source.slots)
        if not isinstance(resample, bool | np.bool_):
            raise SparringError(f"resample is {resample!r}. Use True or False.")
        if (ended := source.buffers.ended).any():
            whose = "The episode" if source.slots == 1 else f"Env {ended.argmax()}'s episode"
            raise SparringError(f"{whose} has ended, so it has no position to fork. Reset it.")
        each = source.copy_bytes() * source.slots
        if copies > (most := (MAX_GIGABYTES << 30) // each):
            raise SparringError(
                f"{copies:,} copies would take {copies * each / 2**30:,.1f} GB, and a fork has at "
                f"most {MAX_GIGABYTES} GB. Make up to {most:,}, and reset them for new draws."
            )
        if resample:
            source.check_resampling()
        self._root, self._origins = source.copy(), np.arange(source.slots).repeat(copies)
        self._resamples, self._seat, self._seed = resample, seat, secrets.randbits(RANGE_BITS)
        self._time, self._steps_left = steps_left, np.zeros(len(self._origins), np.int64)
        return source.blank(len(self._origins))

    def _reset_batch(
        self,
        seed: int | Sequence[int] | None,
        options: Mapping[str, Any] | None,
        where: np.ndarray | None = None,
    ) -> None:
        if options:
            raise SparringError("A fork's reset goes back to its position. Leave out the options.")
        seed = self._seed if seed is None else whole_number("seed", seed, 0, MAX_SEED)
        seeds = draw_seeds(SeedRange.TRAINING, seed, self.batch.slots) if self._resamples else None
        origins = self._origins if where is None else np.where(where, self._origins, -1)
        self.batch.copy_slots(self._root, origins, self._seat, seeds)
        self._seed, self._started = next_seed(seed), True
        if self._time is not None:
            self._steps_left[origins >= 0] = self._time

    def _stepped(self) -> None:
        """Truncates the copies as the original would be, whose illegal actions used up time."""
        if self._time is None:
            return
        out = self.batch.buffers
        self._steps_left -= 1
        late = (self._steps_left == 0) & ~out.ended
        out.truncated[late], out.game_over[late], out.acting[late] = True, True, False
        self._steps_left[out.ended] = -1

    def close_extras(self, **kwargs: Any) -> None:
        # Gymnasium also closes an env whose constructor raised.
        for name in ("batch", "_root"):
            if batch := vars(self).get(name):
                batch.close()
