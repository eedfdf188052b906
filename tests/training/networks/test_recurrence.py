"""The recurrent operator against torch's own cells."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from _sparring_native import recurrence as native

from envs.errors import SparringError
from training.networks import kernels
from training.networks.memory import as_sequences
from training.networks.recurrence import Cell, recur


def by_torchs_cell(cell, inputs, states, follows, length):
    """With the identity as its input's weight, so that it adds the inputs to its gates."""
    made = (torch.nn.LSTMCell if cell.is_lstm else torch.nn.GRUCell)(1, cell.width, bias=False)
    made.input_size, after = inputs.shape[1], []
    weights = {"weight_ih": torch.eye(inputs.shape[1]), "weight_hh": cell.weight}
    for row, (added, own) in enumerate(zip(inputs, states, strict=True)):
        before = after[-1] if follows[row] and row % length else own
        given = before.chunk(2) if cell.is_lstm else before
        found = torch.func.functional_call(made, weights, (added, given))
        after.append(torch.cat(found) if cell.is_lstm else found)
    return torch.stack(after)


@pytest.mark.parametrize("level", ["plain", *kernels.LEVELS])
@pytest.mark.parametrize("is_lstm", [True, False])
def test_states_and_gradients_are_those_of_torchs_cells(is_lstm, level):
    torch.manual_seed(0)
    for rows, length, width in ((1, 1, 1), (5, 1, 3), (23, 5, 21), (7, 64, 16)):
        gates, size = (4 * width, 2 * width) if is_lstm else (3 * width, width)
        weight = (torch.randn(gates, width) / width**0.5).requires_grad_()
        # Some inputs are large enough to overflow a careless exponential.
        inputs = (torch.randn(rows, gates) * torch.randn(rows, gates) ** 6).requires_grad_()
        states, slopes = torch.randn(2, rows, size)
        cell, follows = Cell(is_lstm, width, weight), torch.rand(rows) < 0.8
        expected = by_torchs_cell(cell, inputs, states, follows, length)
        kernels.set_level(kernels.LEVELS[-1] if level == "plain" else level)
        try:
            with kernels.plain_torch() if level == "plain" else nullcontext():
                found = recur(cell, inputs, states, as_sequences(follows, length))
                gradients = torch.autograd.grad(found, (inputs, weight), slopes)
        finally:
            kernels.set_level(kernels.LEVELS[-1])
        wanted = expected, *torch.autograd.grad(expected, (inputs, weight), slopes)
        torch.testing.assert_close((found, *gradients), wanted, atol=2e-5, rtol=1e-4)


def test_any_shapes_give_a_result_or_an_error():
    rng, refused = np.random.default_rng(0), 0

    def matrix(rows, columns):
        shape = [size if rng.random() < 0.9 else rng.integers(9) for size in (rows, columns)]
        return np.zeros(shape, np.float32)

    for _ in range(300):
        rows, length = int(rng.integers(5)), int(rng.choice([-1, 0, 1, 2, 3, 2**62]))
        given = True, matrix(8, 2), length, np.ones(rows - (rng.random() < 0.1 < rows), np.uint8)
        try:
            assert native.recur(given, inputs := matrix(rows, 8), matrix(rows, 4))[0].shape == (
                len(inputs),
                4,
            )
            native.recur_backward(given, *(matrix(rows, width) for width in (4, 4, 8, 4)))
        except SparringError:
            refused += 1
    assert 100 < refused < 290
