"""Stored demonstrations as batches, with only a buffer's worth in memory at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from envs.buffers import OBSERVATIONS
from envs.errors import SparringError
from envs.masks import is_hand_over
from envs.spec import Spec
from training.imitate import shards
from training.imitate.shards import Collection, Ending, Index
from training.networks.base import Observations
from training.ppo.returns import scan_backward

#: A return is unknown if more than this share of it lies beyond a truncation.
MAX_UNSEEN = 0.05
#: An odd number, whose product with a seed spreads the seed's bits over the top of the word.
SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
#: Where a piece is: its shard, its bytes there, and its decisions among all the shards'.
PIECE = np.dtype([(name, np.int64) for name in ("shard", "start", "end", "first", "rows")])


@dataclass(frozen=True)
class Examples:
    """Decisions, a row each."""

    #: As the env gives them.
    observations: Observations
    masks: Tensor
    actions: Tensor
    #: False where the teacher made a raw move. The action is then zeros, and means nothing.
    taught: Tensor
    #: NaN where a truncation hid too much of the return.
    returns: Tensor

    def __len__(self) -> int:
        return len(self.masks)


def discounted_returns(index: Index, gamma: float) -> np.ndarray:
    """Each decision's return, discounted for each move as PPO does."""
    discounts = gamma ** torch.from_numpy(index.elapsed).double()
    endings = torch.from_numpy(index.endings)
    onward = discounts * (endings == Ending.NONE)
    returns = scan_backward(torch.from_numpy(index.rewards).double(), onward.clone())
    unseen = scan_backward(discounts * (endings == Ending.TRUNCATED), onward)
    return returns.masked_fill_(unseen > MAX_UNSEEN, torch.nan).float().numpy()


def is_held_out(seeds: np.ndarray, share: float) -> np.ndarray:
    """The seed alone decides, so every folder and launch agrees. Neither side is left empty."""
    draws = seeds * SCRAMBLE / 2.0**64
    return ((draws < share) | (draws == draws.min())) & (draws < draws.max())


class Dataset:
    """The games of some folders, split by whole seed into `training` and `held_out`."""

    def __init__(
        self, folders: Sequence[Collection], spec: Spec, gamma: float, held_out: float
    ) -> None:
        for folder in folders:
            folder.check_spaces(spec)
            if not folder.shards():
                raise SparringError(f"{folder.path} holds no finished game. Run collect again.")
        self._spec, self._row = spec, shards.row_type(spec)
        self._paths = [path for folder in folders for path in folder.shards()]
        pieces, seeds, returns, first = [], [], [], 0
        for number, index in enumerate(map(shards.read_index, self._paths)):
            part = np.zeros(len(index.piece_rows), PIECE)
            part["shard"], part["rows"], part["end"] = number, index.piece_rows, index.piece_ends
            part["start"][1:] = index.piece_ends[:-1]
            part["first"] = first + np.cumsum(index.piece_rows) - index.piece_rows
            first += len(index.rewards)
            pieces.append(part)
            seeds.append(index.seeds[index.piece_games])
            returns.append(discounted_returns(index, gamma))
        self._returns, every = np.concatenate(returns), np.concatenate(pieces)
        held = is_held_out(np.concatenate(seeds), held_out)
        if not held.any():
            raise SparringError(
                f"{folders[0].path} holds one game, and clone needs another to hold out. Collect "
                "more."
            )
        #: Arrays of `PIECE`.
        self.training, self.held_out = every[~held], every[held]

    def known_returns(self, pieces: np.ndarray) -> np.ndarray:
        returns = self._returns[_decisions_of(pieces)]
        return returns[~np.isnan(returns)]

    def batches(
        self, pieces: np.ndarray, size: int, buffer_bytes: int, seed: Sequence[int], skip: int = 0
    ) -> Iterator[Examples]:
        """Each decision once, in an order that follows from `seed`, less the first `skip`."""
        pieces = np.random.default_rng(seed).permutation(pieces)
        rows = count_decisions(pieces)
        fills = -(-rows // max(buffer_bytes // self._row.itemsize, size))
        for number, part in enumerate(np.array_split(pieces, min(fills, len(pieces)))):
            count = count_decisions(part)
            if skip < count:
                order = np.random.default_rng([*seed, number + 1]).permutation(count)
                yield from self._serve(part, order[skip:], size)
            skip = max(skip - count, 0)

    def _serve(self, pieces: np.ndarray, order: np.ndarray, size: int) -> Iterator[Examples]:
        buffer = np.empty(count_decisions(pieces), self._row)
        parts = np.split(buffer, np.cumsum(pieces["rows"])[:-1])
        spans = np.stack([pieces["start"], pieces["end"]], axis=1)
        for shard in np.unique(pieces["shard"]):
            own = np.flatnonzero(pieces["shard"] == shard)
            shards.read_pieces(self._paths[shard], spans[own], [parts[at] for at in own])
        returns = self._returns[_decisions_of(pieces)]

        def take(name: str, rows: np.ndarray) -> Tensor:
            return torch.from_numpy(buffer[name][rows])

        for start in range(0, len(order), size):
            rows = order[start : start + size]
            actions = buffer[shards.ACTIONS][rows]
            taught = ~is_hand_over(self._spec, actions)
            yield Examples(
                {name: take(OBSERVATIONS + name, rows) for name in self._spec.fields},
                take(shards.MASKS, rows),
                torch.from_numpy(actions.astype(np.int64) * taught[:, None]),
                torch.from_numpy(taught),
                torch.from_numpy(returns[rows]),
            )


def count_decisions(pieces: np.ndarray) -> int:
    return int(pieces["rows"].sum())


def _decisions_of(pieces: np.ndarray) -> np.ndarray:
    before = np.cumsum(pieces["rows"]) - pieces["rows"]
    return np.repeat(pieces["first"] - before, pieces["rows"]) + np.arange(count_decisions(pieces))
