"""What waits for a later update, as a checkpoint's tensors."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from training.ppo import state as states

HELD, VALUES = ".held", ".values"


def packed(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Copies. An observation is nearly all zeros, so each is a bit a number and the others."""
    saved = {}
    for name, tensor in tensors.items():
        array = tensor.numpy()
        held = array != 0
        saved[name + HELD] = torch.from_numpy(np.packbits(held.ravel()))
        saved[name + VALUES] = torch.from_numpy(array[held])
    return saved


def unpack(saved: Mapping[str, Tensor], into: Mapping[str, Tensor]) -> None:
    """Fills tensors that have the shapes and types of those that were packed."""
    for name, tensor in into.items():
        bits, values = saved.get(name + HELD), saved.get(name + VALUES)
        size = (-(-tensor.numel() // 8),)
        if bits is None or values is None or (bits.dtype, bits.shape) != (torch.uint8, size):
            raise states.damaged(f"has only part of its waiting decisions' {name}")
        held = np.unpackbits(bits.numpy(), count=tensor.numel()).view(np.bool_)
        if (values.dtype, values.shape) != (tensor.dtype, (held.sum(),)):
            raise states.damaged(f"has only part of its waiting decisions' {name}")
        tensor.zero_().masked_scatter_(torch.from_numpy(held).reshape(tensor.shape), values)
