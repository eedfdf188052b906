"""Stored demonstrations as batches, with only a buffer's worth in memory at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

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
from training.networks.heads import as_actions
from training.networks.memory import FOLLOWS, as_sequences
from training.ppo.returns import scan_backward

#: A return is unknown if more than this share of it lies beyond a truncation.
MAX_UNSEEN = 0.05
#: An odd number, whose product with a seed spreads the seed's bits over the top of the word.
SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
#: Where a piece is: its shard, its bytes there, and its decisions and its game
#: among all the shards'.
PIECE = np.dtype([(name, np.int64) for name in ("shard", "start", "end", "first", "rows", "game")])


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
        self,
        folders: Sequence[Collection],
        spec: Spec,
        gamma: float,
        held_out: float,
        length: int = 0,
    ) -> None:
        """With a `length`, a batch holds runs of that many decisions, for a policy with memory."""
        self._length = length
        for folder in folders:
            folder.check_spaces(spec)
            if not folder.shards():
                raise SparringError(f"{folder.path} holds no finished game. Run collect again.")
        self._spec, self._row = spec, shards.row_type(spec)
        self._paths = [path for folder in folders for path in folder.shards()]
        pieces, seeds, returns, endings, first, games = [], [], [], [], 0, 0
        for number, index in enumerate(map(shards.read_index, self._paths)):
            part = np.zeros(len(index.piece_rows), PIECE)
            part["shard"], part["rows"], part["end"] = number, index.piece_rows, index.piece_ends
            part["start"][1:] = index.piece_ends[:-1]
            part["first"] = first + np.cumsum(index.piece_rows) - index.piece_rows
            part["game"] = games + index.piece_games
            first, games = first + len(index.rewards), games + len(index.seeds)
            endings.append(index.endings != Ending.NONE)
            pieces.append(part)
            seeds.append(index.seeds[index.piece_games])
            returns.append(discounted_returns(index, gamma))
        self._returns, every = np.concatenate(returns), np.concatenate(pieces)
        self._ends = np.concatenate(endings)
        last = every[np.diff(every["game"], append=-1) != 0]
        self._ends[last["first"] + last["rows"] - 1] = True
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

    def at_most(self, pieces: np.ndarray, decisions: int) -> np.ndarray:
        """An even sample of about that size, which keeps games whole where order matters."""
        stride = math.ceil(count_decisions(pieces) / decisions)
        return np.concatenate(_by_game(pieces)[::stride]) if self._length else pieces[::stride]

    def batches(
        self, pieces: np.ndarray, size: int, buffer_bytes: int, seed: Sequence[int], skip: int = 0
    ) -> Iterator[Examples]:
        """Each decision once, in an order that follows from `seed`, less the first `skip`."""
        rows = count_decisions(pieces)
        fills = -(-rows // max(buffer_bytes // self._row.itemsize, size))
        if self._length:
            yield from self._in_order(pieces, size, fills, seed, skip)
            return
        pieces = np.random.default_rng(seed).permutation(pieces)
        for number, part in enumerate(np.array_split(pieces, min(fills, len(pieces)))):
            count = count_decisions(part)
            if skip < count:
                order = np.random.default_rng([*seed, number + 1]).permutation(count)
                yield from self._serve(
                    part, np.split(order[skip:], range(size, count - skip, size))
                )
            skip = max(skip - count, 0)

    def _in_order(
        self, pieces: np.ndarray, size: int, fills: int, seed: Sequence[int], skip: int
    ) -> Iterator[Examples]:
        """Shuffled games, end to end, cut into lanes. Each batch goes on where the last left off.

        It has the next run of each lane, and `FOLLOWS` as [lane, step]. A lane's first flag says
        whether it follows that lane's last row in the batch before.
        """
        games, length = _by_game(pieces), min(self._length, size)
        shuffled = np.random.default_rng(seed).permutation(len(games))
        for chosen in np.array_split(shuffled, min(fills, len(games))):
            part = np.concatenate([games[at] for at in chosen])
            count, lanes = count_decisions(part), size // length
            shape = lanes, math.ceil(count / (lanes * length)), length
            places: Any = np.arange(math.prod(shape)).reshape(shape)
            follows = np.append(False, ~self._ends[_decisions_of(part)])
            follows[: count : places[0].size] = False
            batches = []
            for runs in places.swapaxes(0, 1):
                rows = runs[runs < count]
                batches += [rows] if skip <= 0 else []
                skip -= len(rows)
            for rows, examples in zip(batches, self._serve(part, batches), strict=True):
                examples.observations[FOLLOWS] = as_sequences(
                    torch.from_numpy(follows[rows]), length
                )
                yield examples

    def _serve(self, pieces: np.ndarray, batches: Sequence[np.ndarray]) -> Iterator[Examples]:
        """Each batch is some rows, counted over the pieces."""
        if not batches:
            return
        buffer = np.empty(count_decisions(pieces), self._row)
        parts = np.split(buffer, np.cumsum(pieces["rows"])[:-1])
        spans = np.stack([pieces["start"], pieces["end"]], axis=1)
        for shard in np.unique(pieces["shard"]):
            own = np.flatnonzero(pieces["shard"] == shard)
            shards.read_pieces(self._paths[shard], spans[own], [parts[at] for at in own])
        returns = self._returns[_decisions_of(pieces)]

        def take(name: str, rows: np.ndarray) -> Tensor:
            return torch.from_numpy(buffer[name][rows])

        for rows in batches:
            actions = buffer[shards.ACTIONS][rows]
            taught = ~is_hand_over(self._spec, actions)
            yield Examples(
                {name: take(OBSERVATIONS + name, rows) for name in self._spec.fields},
                take(shards.MASKS, rows),
                as_actions(torch.from_numpy(actions * taught[:, None])),
                torch.from_numpy(taught),
                torch.from_numpy(returns[rows]),
            )


def count_decisions(pieces: np.ndarray) -> int:
    return int(pieces["rows"].sum())


def _by_game(pieces: np.ndarray) -> list[np.ndarray]:
    return np.split(pieces, np.flatnonzero(np.diff(pieces["game"])) + 1)


def _decisions_of(pieces: np.ndarray) -> np.ndarray:
    before = np.cumsum(pieces["rows"]) - pieces["rows"]
    return np.repeat(pieces["first"] - before, pieces["rows"]) + np.arange(count_decisions(pieces))
