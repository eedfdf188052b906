"""The native operators of Clash Royale's network. royale_network.py has their torch forms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from _sparring_native import royale as native
from torch import Tensor
from torch.autograd.function import once_differentiable

from training.networks.kernels import as_array


def read_seen(seen: Tensor, scales: Tensor) -> native.Seen:
    """What is not zero in the observations, with each plane of amounts scaled."""
    return native.read_seen(as_array(seen), as_array(scales))


def encode_cells(
    seen: native.Seen, stem: Tensor, biases: Tensor, convolutions: Sequence[Any]
) -> Tensor:
    """[sample, cell, channel]: the stem, and then a residual block for each two convolutions."""
    weights = [each for layer in convolutions for each in (layer.weight.flatten(1), layer.bias)]
    return _EncodeCells.apply(seen, stem, biases.flatten(0, 1), *weights)


class _EncodeCells(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, seen: native.Seen, *inputs: Tensor) -> Tensor:
        stem, biases, *layers = map(as_array, inputs)
        ctx.trunk = seen, (stem, biases, list(zip(layers[::2], layers[1::2], strict=True)))
        ctx.outputs = native.encode_cells(*ctx.trunk)
        cells = torch.from_numpy(ctx.outputs[-1].reshape(-1, *biases.shape))
        ctx.save_for_backward(cells, *inputs)
        return cells

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Any:
        weights = ctx.saved_tensors[1:]
        seen, trunk = ctx.trunk
        found = native.encode_cells_backward(
            seen, trunk, ctx.outputs, as_array(gradient.flatten(1))
        )
        shaped = (each.reshape(like.shape) for each, like in zip(found, weights, strict=True))
        return None, *map(torch.from_numpy, shaped)


def score_plays(
    seen: native.Seen, spreads: Sequence[Tensor], cells: Tensor, plans: Tensor, wait: Tensor
) -> Tensor:
    """`CardThenTile`'s logits for the legal actions. The others are 0, and have no gradient."""
    return _ScorePlays.apply(seen, cells.flatten(1), plans.flatten(1), wait, *spreads)


class _ScorePlays(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, seen: native.Seen, *inputs: Tensor) -> Tensor:
        ctx.seen, ctx.head = seen, tuple(map(as_array, inputs))
        logits = torch.from_numpy(native.score_plays(seen, ctx.head))
        ctx.save_for_backward(logits, *inputs)
        return logits

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Any:
        logits = as_array(ctx.saved_tensors[0])
        found = native.score_plays_backward(ctx.seen, ctx.head, logits, as_array(gradient))
        return None, *map(torch.from_numpy, found), *[None] * (len(ctx.head) - len(found))
