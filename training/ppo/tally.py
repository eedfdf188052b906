"""Counts what a batch's envs do, and checks what they give."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from _sparring_native import ppo as native

from envs.batch import Batch
from envs.buffers import Buffers
from envs.errors import SparringError
from envs.masks import split_mask
from envs.spec import Spec, unpack_masks
from training.ppo.interface import Episodes, StepFault

#: The types of the fields of `Episodes` that are one number an episode.
EPISODE_TYPES = (np.float64, np.int64, np.int8, np.bool_, np.bool_, np.float64)


class Tally:
    """Adds up what happens in a batch: each slot's episode, the env's failures and its time."""

    def __init__(self, batch: Batch) -> None:
        self._batch, slots = batch, batch.slots
        self._terms, self._stats = len(batch.spec.reward_terms), len(batch.spec.stats)
        #: By slot, for the episodes under way.
        self.running: dict[str, np.ndarray] = {
            "returns": np.zeros(slots),
            "lengths": np.zeros(slots, np.int64),
            "earlier_returns": np.zeros(slots),
            "reward_terms": np.zeros((slots, self._terms), np.float32),
        }
        #: In self-play: the decisions that wait for the next rollout. See `SeatLedger`.
        self.held: dict[str, np.ndarray] = {}
        self._native = native.Tally(slots, self._terms, self._stats)
        self._watched: Buffers | None = None
        self._just_ended = 0
        self.failures: list[str] = []
        self.moves, self.env_seconds = 0, 0.0

    def call_env(self, method: Callable[..., None], *arguments: Any) -> None:
        start = time.perf_counter()
        try:
            method(*arguments)
        except SparringError as error:
            raise StepFault(f"the env failed: {error}") from error
        self.env_seconds += time.perf_counter() - start

    def record(self, decided: np.ndarray) -> tuple[int, int]:
        """Takes a step's results, before any reset. Returns the episodes ended, and truncated."""
        if (buffers := self._batch.buffers) is not self._watched:
            self._native.watch(buffers.arrays(), self.running)
            self._watched = buffers
        moves, self._just_ended, truncated, failed = self._native.record(decided)
        self.moves += moves
        if failed:
            slots = np.flatnonzero(buffers.failed & buffers.ended)
            self.failures += map(self._batch.failure, slots.tolist())
        return self._just_ended, truncated

    def just_ended(self) -> Episodes:
        """The episodes that the last step ended, by slot."""
        return self._episodes(len(self._native) - self._just_ended)

    def take(self) -> Episodes:
        """The episodes that have ended since the last call."""
        episodes, self._just_ended = self._episodes(0), 0
        self._native.forget_episodes()
        return episodes

    def clear(self) -> None:
        self.held = {}
        for total in self.running.values():
            total[:] = 0

    def _episodes(self, first: int) -> Episodes:
        terms, stats = len(EPISODE_TYPES), len(EPISODE_TYPES) + self._terms
        rows = np.frombuffer(self._native.episodes(first)).reshape(-1, stats + self._stats)
        single: list[Any] = [
            rows[:, column].astype(kind) for column, kind in enumerate(EPISODE_TYPES)
        ]
        wide = [part.astype(np.float32) for part in (rows[:, terms:stats], rows[:, stats:])]
        return Episodes(*single, *wide)


def check_finite(buffers: Buffers, first_slot: int = 0, observations: bool = True) -> None:
    fields = buffers.observations.items() if observations else ()
    for name, array in ((None, buffers.rewards), *fields):
        if array.dtype.kind != "f" or (array.dtype == np.float32 and native.all_finite(array)):
            continue
        finite = np.isfinite(array)
        if finite.all():
            continue
        bad, what = ~finite.reshape(len(array), -1).all(axis=1), "reward"
        if name is not None:
            # Nothing reads the observation that ends an episode for good.
            bad &= ~buffers.terminated
            what = "observation" if len(buffers.observations) == 1 else f"field {name!r}"
        for slot in np.flatnonzero(bad):
            raise StepFault(
                f"slot {first_slot + slot}'s {what} holds {array[slot][~finite[slot]][0]}. Make "
                "the env give finite numbers."
            )


def check_masks(spec: Spec, buffers: Buffers, first_slot: int = 0) -> None:
    """Every component needs a legal value, whichever legal value an earlier one takes."""
    bits = unpack_masks(buffers.masks[:, 0], spec.mask_bits)
    parts = split_mask(spec, bits)
    able = np.all([part.any(axis=1) for part in parts], axis=0)
    for component, start in spec.mask_tables.items():
        earlier, size = parts[spec.depends_on[component]], spec.components[component]
        table = bits[:, start : start + earlier.shape[1] * size].reshape(len(bits), -1, size)
        able &= (table.any(axis=2) | ~earlier).all(axis=1)
    for slot in np.flatnonzero(buffers.acting[:, 0] & ~able):
        raise StepFault(
            f"slot {first_slot + slot} has to act, but its mask is empty. Make the env allow an "
            "action, or end the episode."
        )
