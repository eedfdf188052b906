"""Operators over a board's tiles, each with its plain torch form. See operators.py."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from _sparring_native import boards as native
from torch import Tensor
from torch.autograd.function import once_differentiable

from training.networks.kernels import as_array, optional_array, runs_natively
from training.networks.operators import RECORD_TYPES


class Layout(NamedTuple):
    #: [tile, 2]: each one's row and column.
    places: Tensor
    height: int
    width: int
    hexagonal: bool


def encode_tiles(
    planes: Tensor,
    scale: Tensor | None,
    stem: Any,
    context: Tensor | None,
    convolutions: Sequence[Any],
) -> tuple[Tensor, Tensor]:
    """Vectors [N, tile, channel] for planes [N, plane, height, width], and their mean.

    Each tile's values, times `scale` [tile, plane], go through the linear `stem`, which adds
    `context` [N, channel]. Then come residual 3x3 convolutions. Each layer ends in a ReLU.
    """
    if runs_natively(stem.weight) and planes.dtype in RECORD_TYPES and not planes.requires_grad:
        biases = stem.bias.expand(len(planes), -1) if context is None else context + stem.bias
        weights = [each for layer in convolutions for each in (layer.weight, layer.bias)]
        return _EncodeTiles.apply(planes, scale, stem.weight, biases, *weights)
    # A CPU convolves fastest with the channels last.
    values = planes.flatten(2).transpose(1, 2).contiguous().to(stem.weight.dtype)
    tiles = stem(values if scale is None else values * scale)
    tiles = tiles if context is None else tiles + context.unsqueeze(1)
    image = torch.relu(tiles).unflatten(1, planes.shape[2:]).permute(0, 3, 1, 2)
    for layer in convolutions:
        image = layer(image).add_(image).relu_()
    tiles = image.permute(0, 2, 3, 1).flatten(1, 2)
    return tiles, tiles.mean(1)


class _EncodeTiles(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, planes: Tensor, scale: Tensor | None, *weights: Tensor) -> Any:
        count, _, height, width = planes.shape
        values = as_array(planes.flatten(1))
        scales = np.ones(values.shape[1], np.float32) if scale is None else scale.numpy().T.ravel()
        stem, biases, *layers = (as_array(each.flatten(min(each.dim() - 1, 1))) for each in weights)
        convolutions = list(zip(layers[::2], layers[1::2], strict=True))
        ctx.encoder = values, scales, height, width, stem, biases, convolutions
        means, *ctx.outputs = native.encode_tiles(ctx.encoder)
        tiles = torch.from_numpy(ctx.outputs[-1].reshape(count, height * width, len(stem)))
        ctx.save_for_backward(tiles, planes, *weights)
        ctx.set_materialize_grads(False)
        return tiles, torch.from_numpy(means)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, of_tiles: Tensor | None, of_means: Tensor | None) -> Any:
        tiles, _, *weights = ctx.saved_tensors
        found = native.encode_tiles_backward(
            ctx.encoder,
            ctx.outputs,
            as_array(torch.zeros_like(tiles[:, 0]) if of_means is None else of_means),
            None if of_tiles is None else as_array(of_tiles.flatten(1)),
        )
        shaped = (each.reshape(like.shape) for each, like in zip(found, weights, strict=True))
        return None, None, *map(torch.from_numpy, shaped)


def point_at_tiles(
    tiles: Tensor,
    queries: Tensor,
    others: int,
    layout: Layout,
    origins: tuple[Tensor, Tensor] | None = None,
    boards: Tensor | None = None,
) -> Tensor:
    """For each query, logits over the tiles and then over `others` more choices.

    Queries are [N, query, width], or [K, width] for the rising `boards` [K]. Each is a vector to
    match with the tiles' own, the other choices' logits and, if it has a row and a column in
    `origins`, a logit for each distance from there. Farther tiles share the last.
    """
    if runs_natively(tiles, queries):
        if boards is not None:
            return _Point.apply(tiles, queries, others, layout, boards, *origins or (None, None))
        boards = torch.arange(len(tiles)).repeat_interleave(queries.shape[1])
        flat = (origins[0].flatten(), origins[1].flatten()) if origins else None
        logits = point_at_tiles(tiles, queries.flatten(0, 1), others, layout, flat, boards)
        return logits.unflatten(0, queries.shape[:2])
    if boards is not None:
        each = (origins[0][:, None], origins[1][:, None]) if origins else None
        return point_at_tiles(tiles[boards], queries[:, None], others, layout, each)[:, 0]
    channels = tiles.shape[2]
    distances = queries.shape[2] - channels - others
    vectors, rest, by_distance = queries.split([channels, others, distances], dim=2)
    # This way round, the tiles' gradient keeps their layout.
    logits = (tiles @ vectors.transpose(1, 2)).transpose(1, 2)
    if origins:
        down, right = (layout.places[:, axis] - origins[axis].unsqueeze(2) for axis in (0, 1))
        # Steps between hexes, or a king's moves between squares.
        steps = torch.maximum(down.abs(), right.abs())
        if layout.hexagonal:
            steps = torch.maximum(steps, (down + right).abs())
        logits = logits + by_distance.gather(2, steps.clamp(max=distances - 1))
    return torch.cat([logits, rest], dim=2) if others else logits


class _Point(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, tiles: Tensor, queries: Tensor, others: int, layout: Layout, *indices: Tensor
    ) -> Tensor:
        arrays = map(optional_array, (tiles.flatten(1), queries, *indices))
        ctx.pointer = *arrays, layout.height, layout.width, others, layout.hexagonal
        ctx.save_for_backward(tiles, queries, *indices)
        return torch.from_numpy(native.point_at_tiles(ctx.pointer))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Any:
        shape = ctx.saved_tensors[0].shape
        of_tiles, of_queries = native.point_at_tiles_backward(ctx.pointer, as_array(gradient))
        return torch.from_numpy(of_tiles.reshape(shape)), torch.from_numpy(of_queries), *[None] * 5
