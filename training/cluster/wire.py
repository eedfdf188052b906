"""An actor's share of a rollout, as it crosses the network."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import zstandard
from torch import Tensor

from envs.buffers import OBSERVATIONS
from training.ppo.interface import Episodes
from training.ppo.rollout import Rollout

LEVEL = 1


@dataclass(frozen=True)
class Piece:
    slots: int
    #: A Rollout's arrays as they are, or each compressed as [slot, step].
    arrays: dict[str, np.ndarray | bytes]
    episodes: Episodes
    failures: list[str]
    env_seconds: float
    #: [member, (won, drawn, lost)], where the opponent is a mix.
    league_results: np.ndarray | None

    @property
    def bytes(self) -> int:
        parts = [*self.arrays.values(), *vars(self.episodes).values()]
        return sum(len(each) if isinstance(each, bytes) else each.nbytes for each in parts)


def pack_rollout(rollout: Rollout, compress: bool) -> dict[str, np.ndarray | bytes]:
    """Uncompressed, these are the rollout's own arrays."""
    arrays = {name: tensor.numpy() for name, tensor in _tensors(rollout).items()}
    if not compress:
        return dict(arrays)
    compressor = zstandard.ZstdCompressor(LEVEL)
    # A slot's steps are alike, so they go side by side.
    return {
        name: compressor.compress(np.ascontiguousarray(array.swapaxes(0, 1)).data)
        for name, array in arrays.items()
    }


def fill_from(rollout: Rollout, pieces: Sequence[Piece]) -> None:
    """Lays the pieces' slots side by side, as they would be in one machine's rollout."""
    decompressor, first = zstandard.ZstdDecompressor(), 0
    for piece in pieces:
        for name, whole in _tensors(rollout).items():
            target, sent = whole[:, first : first + piece.slots], piece.arrays[name]
            if isinstance(sent, bytes):
                dtype = torch.empty(0, dtype=target.dtype).numpy().dtype
                by_slot = np.frombuffer(decompressor.decompress(sent), dtype)
                sent = by_slot.reshape(target.swapaxes(0, 1).shape).swapaxes(0, 1)
            if target.device.type == "cpu":
                np.copyto(target.numpy(), sent)
            else:
                target.copy_(torch.from_numpy(sent.copy()))
        first += piece.slots


def _tensors(rollout: Rollout) -> dict[str, Tensor]:
    """Views of all its arrays, each [step, slot, ...]."""
    seen = {OBSERVATIONS + name: array for name, array in rollout.observations.items()}
    return seen | {
        name: torch.as_tensor(each)
        for name, each in vars(rollout).items()
        if isinstance(each, Tensor | np.ndarray)
    }
