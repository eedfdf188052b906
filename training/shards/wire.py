"""A shard's piece of a rollout, as it goes to the trainer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import zstandard

from envs.figures import Figures
from training.networks.normalizer import Moments
from training.ppo.interface import Episodes
from training.ppo.rollout import Rollout

LEVEL = 1
#: Small enough to stay in the CPU's cache between being rearranged and being compressed.
BLOCK_BYTES = 1 << 19

#: A Rollout's arrays as they are, or each as its compressed blocks.
Packed = dict[str, np.ndarray | list[bytes]]


@dataclass(frozen=True)
class Piece:
    slots: int
    arrays: Packed
    episodes: Episodes
    failures: list[str]
    env_seconds: float
    #: [member, (won, drawn, lost)], where the opponent is a mix.
    league_results: np.ndarray | None
    moves: int = 0
    #: For a callback: each step's locals. The arrays cannot say, once self-play has moved rows.
    shown: Sequence[Mapping[str, Any]] = ()
    #: Of its observations, if the shard learns and the network scales them.
    moments: Moments = field(default_factory=dict)
    figures: Figures = field(default_factory=dict)

    @property
    def bytes(self) -> int:
        parts = [*self.arrays.values(), *vars(self.episodes).values()]
        return sum(sum(map(len, each)) if isinstance(each, list) else each.nbytes for each in parts)


def pack_rollout(rollout: Rollout, compress: bool) -> Packed:
    """Uncompressed, these are the rollout's own arrays."""
    arrays = {name: tensor.numpy() for name, tensor in rollout.tensors().items()}
    if not compress:
        return dict(arrays)
    compressor = zstandard.ZstdCompressor(LEVEL)
    return {
        name: [compressor.compress(np.ascontiguousarray(block).data) for block in _blocks(array)]
        for name, array in arrays.items()
    }


def fill_from(rollout: Rollout, pieces: Sequence[Piece]) -> None:
    """Lays the pieces' slots side by side, as they would be in one machine's rollout."""
    decompressor, first = zstandard.ZstdDecompressor(), 0
    for piece in pieces:
        for name, whole in rollout.tensors().items():
            target, sent = whole[:, first : first + piece.slots], piece.arrays[name]
            on_cpu = target.device.type == "cpu"
            landing = target if on_cpu else torch.empty(target.shape, dtype=target.dtype)
            if isinstance(sent, list):
                for block, packed in zip(_blocks(landing.numpy()), sent, strict=True):
                    values = np.frombuffer(decompressor.decompress(packed), block.dtype)
                    np.copyto(block, values.reshape(block.shape))
            else:
                np.copyto(landing.numpy(), sent)
            if not on_cpu:
                target.copy_(landing)
        first += piece.slots


def _blocks(array: np.ndarray) -> list[np.ndarray]:
    """Views of a few slots each, as [slot, step, ...], since a slot's steps are alike."""
    slots = max(BLOCK_BYTES // max(array[:, 0].nbytes, 1), 1)
    by_slot = array.swapaxes(0, 1)
    return [by_slot[first : first + slots] for first in range(0, len(by_slot), slots)]
