"""Shuffles a rollout's samples into batches, and a batch into minibatches."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from math import ceil

import numpy as np
import torch
from _sparring_native import ppo as native
from torch import Tensor

from training.networks.kernels import runs_natively
from training.ppo.device import upload
from training.ppo.rollout import Samples, take_rows
from training.settings.schema import Settings

#: Stock's guard against advantages that do not vary.
ADVANTAGE_EPSILON = 1e-8
ADVANTAGES = "advantages"


def shuffled_batches(
    samples: Samples, settings: Settings, generator: torch.Generator, batches: int | None = None
) -> Iterator[tuple[int, Iterator[Samples]]]:
    """For each batch of each epoch, its size and its minibatches, each of which lasts for one use.

    The batches are of nearly equal size, since a small last one would be a step of mere noise.
    Advantages are normalised over a whole batch.
    """
    batches = batches or ceil(len(samples) / settings.ppo_batch_size)
    if not batches:
        return
    edges = _edges(0, len(samples), batches)
    most = min(settings.ppo_minibatch_size or edges[1], edges[1]) or 1
    rows = _HostRows(samples, most) if runs_natively(samples.targets) else _DeviceRows(samples)
    advantages = samples.advantages.numpy()
    for _ in range(settings.ppo_epochs):
        order = torch.randperm(len(samples), generator=generator).numpy()
        rows.arrange(order, _normalized(advantages.take(order), edges))
        for start, end in pairwise(edges):
            parts = _edges(start, end, ceil((end - start) / most))
            yield end - start, map(rows.take, parts, parts[1:])


def _edges(start: int, end: int, parts: int) -> list[int]:
    """Where each of some nearly equal parts starts, the larger first, and where the last ends."""
    size, larger = divmod(end - start, parts or 1)
    return [start + part * size + min(part, larger) for part in range(parts + 1)]


def _normalized(advantages: np.ndarray, edges: list[int]) -> np.ndarray:
    """In place. A batch of one sample stays as it is."""
    sizes = np.diff(edges)
    starts, sizes = np.array(edges[:-1])[sizes > 0], sizes[sizes > 0]

    def sums(terms: np.ndarray) -> np.ndarray:
        return np.add.reduceat(terms, starts, dtype=np.float64)

    advantages -= (sums(advantages) / sizes * (sizes > 1)).astype(np.float32).repeat(sizes)
    deviations = np.sqrt(sums(np.square(advantages)) / np.maximum(sizes - 1, 1))
    advantages /= np.float32(np.where(sizes > 1, deviations + ADVANTAGE_EPSILON, 1)).repeat(sizes)
    return advantages


class _HostRows:
    """Gathers each minibatch into the same arrays, which stay in the CPU's cache."""

    def __init__(self, samples: Samples, most: int) -> None:
        sources = samples.tensors()
        self._arrays = {name: a.new_empty((most, *a.shape[1:])) for name, a in sources.items()}
        del sources[ADVANTAGES]
        pairs = [(_as_bytes(a), _as_bytes(self._arrays[name])) for name, a in sources.items()]
        self._gather, self._own_advantages = native.Gather(pairs), self._arrays[ADVANTAGES].numpy()
        self._by_size: dict[int, Samples] = {}

    def arrange(self, order: np.ndarray, advantages: np.ndarray) -> None:
        self._order, self._advantages = order, advantages

    def take(self, start: int, end: int) -> Samples:
        self._gather.take(self._order[start:end])
        size = end - start
        self._own_advantages[:size] = self._advantages[start:end]
        if size not in self._by_size:
            self._by_size[size] = Samples.from_tensors(
                {n: a[:size] for n, a in self._arrays.items()}
            )
        return self._by_size[size]


def _as_bytes(array: Tensor) -> np.ndarray:
    rows = np.ascontiguousarray(array.numpy())
    return rows.reshape(len(rows), array.shape[1:].numel()).view(np.uint8)


class _DeviceRows:
    """The host sends each epoch's order, and never waits for the device."""

    def __init__(self, samples: Samples) -> None:
        self._arrays, self._device = samples.tensors(), samples.masks.device
        del self._arrays[ADVANTAGES]

    def arrange(self, order: np.ndarray, advantages: np.ndarray) -> None:
        self._order, self._advantages = (upload(a, self._device) for a in (order, advantages))

    def take(self, start: int, end: int) -> Samples:
        rows = self._order[start:end]
        taken = {name: take_rows(array, rows) for name, array in self._arrays.items()}
        return Samples.from_tensors(taken | {ADVANTAGES: self._advantages[start:end]})
