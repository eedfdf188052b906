"""The operators for boards against their torch forms, on every instruction set of this CPU."""

import numpy as np
import pytest
import torch
from _sparring_native import boards as native
from hypothesis import given, settings
from torch import nn

from envs.errors import SparringError
from tests.training.networks.test_operators import SEEDS, Draws, check
from training.networks.tiles import Layout, encode_tiles, point_at_tiles

examples = settings(max_examples=15, deadline=None, derandomize=True)


def leaf(draws, *shape):
    """Of any value, since a convolution's rounding would flip a ReLU at exactly 0."""
    values = draws.rng.standard_normal(shape, np.float32) / np.sqrt(np.prod(shape[1:]))
    draws.leaves.append(nn.Parameter(torch.from_numpy(values).float()))
    return draws.leaves[-1]


def drawn(draws, layer):
    layer.weight, layer.bias = leaf(draws, *layer.weight.shape), leaf(draws, *layer.bias.shape)
    return layer


@examples
@given(SEEDS)
def test_encoding_tiles_is_its_torch_form(seed):
    draws = Draws(seed)
    count, inputs, channels = draws.size(17), draws.size(17), draws.size(31)
    height, width = draws.size(16), draws.size(8)
    planes = draws.records(count, inputs, height, width)
    scale = draws.ints(0, 3, height * width, inputs) / 9 if draws.flag() else None
    stem = drawn(draws, nn.Linear(inputs, channels))
    context = leaf(draws, count, channels) if draws.flag() else None
    depth = draws.one_of(range(3))
    layers = [drawn(draws, nn.Conv2d(channels, channels, 3, padding=1)) for _ in range(depth)]
    kept = draws.one_of([slice(2), slice(1), slice(1, 2)])
    check(lambda: encode_tiles(planes, scale, stem, context, layers)[kept], draws.leaves, 1e-4)


@examples
@given(SEEDS)
def test_pointing_at_tiles_is_its_torch_form(seed):
    draws = Draws(seed)
    count, channels, others = draws.size(7), draws.size(31), draws.one_of(range(3))
    height, width = draws.size(16), draws.size(8)
    places = torch.cartesian_prod(torch.arange(height), torch.arange(width))
    layout = Layout(places, height, width, hexagonal=draws.flag())
    boards = draws.ints(0, count, draws.size(17)).sort().values if draws.flag() else None
    shape = (count, draws.size(7)) if boards is None else boards.shape
    distances = draws.one_of([0, 1, 5, 12])
    origins = (draws.ints(0, height, *shape), draws.ints(0, width, *shape)) if distances else None
    tiles = draws.floats(count, height * width, channels)
    queries = draws.floats(*shape, channels + others + distances)

    def run():
        # Some queries get no gradient, as those with one legal tile do.
        logits = point_at_tiles(tiles, queries, others, layout, origins, boards)
        return logits, logits * (torch.arange(shape[-1]) % 2)[:, None]

    check(run, draws.leaves)


def ones(*shape):
    return np.ones(shape, np.float32)


#: Arguments that fit each other, for each native function.
ARGUMENTS = {
    native.attend: (
        ones(5, 4),
        ones(2, 5),
        np.array([0, 2, 5]),
        2,
        ones(7, 4),
        ones(7),
        ones(4, 7),
        ones(4),
    ),
    native.encode_tiles: (
        ones(2, 18),
        ones(18),
        2,
        3,
        ones(4, 3),
        ones(2, 4),
        [(ones(4, 36), ones(4))],
    ),
    native.point_at_tiles: (ones(2, 24), ones(2, 9), *[np.array([0, 1])] * 3, 2, 3, 1, True),
}


def spoilt(value):
    if isinstance(value, list):
        return [[(ones(4, 35), ones(4))], [(ones(4, 36), ones(3))]]
    if isinstance(value, np.ndarray):
        beyond = [value - 9, value + 9] if value.dtype == np.int64 else []
        return [value[:-1], value.astype(np.float64), value[None, None], *beyond]
    return [] if isinstance(value, bool) else [-1, 2**62]


@pytest.mark.parametrize("function", ARGUMENTS, ids=lambda function: function.__name__)
def test_any_argument_of_a_wrong_shape_type_or_index_is_refused(function):
    good = ARGUMENTS[function]
    function(good)
    for at, value in enumerate(good):
        for wrong in spoilt(value):
            with pytest.raises(SparringError):
                function((*good[:at], wrong, *good[at + 1 :]))


def test_activations_or_gradients_of_another_shape_are_refused():
    attention, encoder, pointer = ARGUMENTS.values()
    result, *activations = native.attend(attention)
    means, *outputs = native.encode_tiles(encoder)
    for misuse in (
        lambda: native.attend_backward(attention, *activations, result[1:]),
        lambda: native.attend_backward(attention, *activations[::-1], result),
        lambda: native.encode_tiles_backward(encoder, outputs[1:], means, None),
        lambda: native.encode_tiles_backward(encoder, outputs, means[1:], None),
        lambda: native.encode_tiles_backward(encoder, outputs, means, means),
        lambda: native.point_at_tiles_backward(pointer, means),
    ):
        with pytest.raises(SparringError):
            misuse()
