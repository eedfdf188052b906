"""Shuffles a rollout's samples into batches, and a batch into minibatches."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from math import ceil, sqrt

import numpy as np
import torch
from _sparring_native import ppo as native
from torch import Tensor

from training.networks.kernels import runs_natively
from training.networks.memory import FOLLOWS, as_sequences
from training.ppo.acceleration import Runner
from training.ppo.device import upload
from training.ppo.rollout import Samples, take_rows
from training.settings.schema import Settings

#: Stock's guard against advantages that do not vary.
ADVANTAGE_EPSILON = 1e-8
ADVANTAGES = "advantages"


def shuffled_batches(
    samples: Samples,
    settings: Settings,
    generator: torch.Generator,
    batches: int | None = None,
    runner: Runner | None = None,
) -> Iterator[tuple[int, Iterator[Samples]]]:
    """For each batch of each epoch, its size and its minibatches, each of which lasts for one use.

    The batches are of nearly equal size, since a small last one would be a step of mere noise.
    Advantages are normalised over a whole batch. The graphs of `runner` get room for any minibatch.
    """
    batches = batches or ceil(len(samples) / settings.ppo_batch_size)
    if not batches:
        return
    if FOLLOWS in samples.observations and len(samples) >= batches:
        yield from _shuffled_sequences(samples, settings, generator, batches, runner)
        return
    samples.observations.pop(FOLLOWS, None)
    edges = _edges(0, len(samples), batches)
    most = min(settings.ppo_minibatch_size or edges[1], edges[1]) or 1
    rows = _rows_of(samples, most)
    cuts = [_edges(start, end, ceil((end - start) / most)) for start, end in pairwise(edges)]
    device = samples.masks.device
    orders = _orders(len(samples), settings.ppo_epochs, generator, device)
    for order in _with_room(orders, cuts, samples, runner):
        rows.arrange(order, _normalized(samples.advantages.index_select(0, order), batches))
        for parts in cuts:
            yield parts[-1] - parts[0], map(rows.take, parts, parts[1:])


def _shuffled_sequences(
    samples: Samples,
    settings: Settings,
    generator: torch.Generator,
    batches: int,
    runner: Runner | None,
) -> Iterator[tuple[int, Iterator[Samples]]]:
    """For a recurrent network, whose samples are in order: it shuffles runs of rows of one length.

    A run may hold several episodes, so only the last needs padding. A batch holds too few to have
    its advantages normalised alone, so they are normalised over the rollout.
    """
    count, device = len(samples), samples.masks.device
    most = min(settings.ppo_minibatch_size or count, count // batches)
    length = min(settings.memory_length, most)
    whole, in_minibatch = count // length, (settings.ppo_minibatch_size or count) // length
    cuts = [
        [length * edge for edge in _edges(start, end, ceil((end - start) / in_minibatch))]
        for start, end in pairwise(_edges(0, whole, batches))
    ]
    cuts[-1][-1] = count
    rows = _rows_of(samples, max(end - start for parts in cuts for start, end in pairwise(parts)))
    advantages, places = (
        _normalized(samples.advantages.clone(), 1),
        torch.arange(count, device=device),
    )
    runs, rest = places[: whole * length].view(whole, length), places[whole * length :]
    shuffles = _orders(whole, settings.ppo_epochs, generator, device)
    orders = (torch.cat([runs[each].flatten(), rest]) for each in shuffles)

    def take(start: int, end: int) -> Samples:
        taken = rows.take(start, end)
        follows = as_sequences(taken.observations[FOLLOWS], length)
        return replace(taken, observations=taken.observations | {FOLLOWS: follows})

    for order in _with_room(orders, cuts, samples, runner):
        rows.arrange(order, advantages.index_select(0, order))
        for parts in cuts:
            yield parts[-1] - parts[0], map(take, parts, parts[1:])


def _rows_of(samples: Samples, most: int) -> _HostRows | _DeviceRows:
    return _HostRows(samples, most) if runs_natively(samples.targets) else _DeviceRows(samples)


def _with_room(
    orders: Iterator[Tensor], cuts: list[list[int]], samples: Samples, runner: Runner | None
) -> Iterable[Tensor]:
    if not (runner and runner.needs_room and len(samples)):
        return orders
    every = list(orders)
    runner.graphs.make_room(_greatest_sum(runner.room_by_row(samples.masks), every, cuts))
    return every


def _orders(
    count: int, epochs: int, generator: torch.Generator, device: torch.device
) -> Iterator[Tensor]:
    if device.type == "cuda":
        seed = int(torch.randint(1 << 62, (), generator=generator))
        generator = torch.Generator(device).manual_seed(seed)
    for _ in range(epochs):
        yield torch.randperm(count, generator=generator, device=generator.device).to(device)


def _greatest_sum(terms: Tensor, orders: list[Tensor], cuts: list[list[int]]) -> int:
    """Over the minibatches of all the epochs, so that the host waits once and before the first."""
    edges = upload(np.array([0, *(edge for parts in cuts for edge in parts[1:])]), terms.device)
    totals = torch.nn.functional.pad(terms[torch.stack(orders)].cumsum(1), (1, 0))
    return int(totals[:, edges].diff().max())


def _edges(start: int, end: int, parts: int) -> list[int]:
    """Where each of some nearly equal parts starts, the larger first, and where the last ends."""
    size, larger = divmod(end - start, parts or 1)
    return [start + part * size + min(part, larger) for part in range(parts + 1)]


def _normalized(advantages: Tensor, batches: int) -> Tensor:
    """In place. A batch of one sample stays as it is."""
    size, larger = divmod(len(advantages), batches)
    first, rest = advantages.tensor_split([larger * (size + 1)])
    for alike, length in ((first, size + 1), (rest, size)):
        if length > 1 and len(alike):
            by_batch = alike.view(-1, length)
            by_batch -= by_batch.mean(1, keepdim=True)
            norms = torch.linalg.vector_norm(by_batch, dim=1, keepdim=True)
            by_batch /= norms / sqrt(length - 1) + ADVANTAGE_EPSILON
    return advantages


class _HostRows:
    """Gathers each minibatch into the same arrays, which stay in the CPU's cache."""

    def __init__(self, samples: Samples, most: int) -> None:
        sources = samples.tensors()
        self._arrays = {name: a.new_empty((most, *a.shape[1:])) for name, a in sources.items()}
        del sources[ADVANTAGES]
        # Actions that are all continuous have masks of no bytes.
        wide = {name: array for name, array in sources.items() if array.shape[1:].numel()}
        pairs = [(_as_bytes(a), _as_bytes(self._arrays[name])) for name, a in wide.items()]
        self._gather, self._own_advantages = native.Gather(pairs), self._arrays[ADVANTAGES].numpy()
        self._by_size: dict[int, Samples] = {}

    def arrange(self, order: Tensor, advantages: Tensor) -> None:
        self._order, self._advantages = order.numpy(), advantages.numpy()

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
    def __init__(self, samples: Samples) -> None:
        self._arrays = samples.tensors()
        del self._arrays[ADVANTAGES]

    def arrange(self, order: Tensor, advantages: Tensor) -> None:
        self._order, self._advantages = order, advantages

    def take(self, start: int, end: int) -> Samples:
        rows = self._order[start:end]
        taken = {name: take_rows(array, rows) for name, array in self._arrays.items()}
        return Samples.from_tensors(taken | {ADVANTAGES: self._advantages[start:end]})
