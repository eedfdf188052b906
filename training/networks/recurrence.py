"""An LSTM or a GRU over sequences that restart at any row, as one operator. See operators.py."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
from _sparring_native import recurrence as native
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import linear, pad

from training.networks.kernels import as_array, runs_natively


class Cell(NamedTuple):
    is_lstm: bool
    width: int
    #: [gate, hidden], with the gates in torch's order.
    weight: Tensor


def recur(cell: Cell, inputs: Tensor, states: Tensor, follows: Tensor | None = None) -> Tensor:
    """The state after each row: an LSTM's [hidden, cell], or a GRU's hidden.

    Args:
        inputs: [N, gate]: what each row adds to the gates.
        states: [N, state]: what each row starts from. They get no gradient.
        follows: bool [sequence, step], padded beyond N: the rows that start instead from what the
            row before them left. A sequence's first never does.
    """
    weight = cell.weight
    if runs_natively(inputs, weight, states):
        flags = np.zeros((len(inputs), 1), np.bool_) if follows is None else follows.numpy()
        given = cell.is_lstm, as_array(weight), flags.shape[1], flags.ravel().view(np.uint8)
        if torch.is_grad_enabled():
            return _Recur.apply(given, as_array(states), inputs, weight)
        return torch.from_numpy(native.recur(given, as_array(inputs), as_array(states))[0])
    if follows is None:
        return _step(cell, inputs, states)
    rows = inputs.shape[0]
    added, own = (
        pad(each, (0, 0, 0, follows.numel() - rows)).unflatten(0, follows.shape).unbind(1)
        for each in (inputs, states)
    )
    after = [_step(cell, added[0], own[0])]
    for step in range(1, follows.shape[1]):
        before = after[-1].where(follows[:, step, None], own[step])
        after.append(_step(cell, added[step], before))
    return torch.stack(after, 1).flatten(0, 1)[:rows]


def _step(cell: Cell, inputs: Tensor, states: Tensor) -> Tensor:
    is_lstm, width, weight = cell
    hidden, inputs = states[:, :width], inputs.float()
    product = linear(hidden, weight).float()
    if is_lstm:
        taken, kept, candidate, shown = (inputs + product).split(width, 1)
        held = kept.sigmoid() * states[:, width:] + taken.sigmoid() * candidate.tanh()
        return torch.cat([shown.sigmoid() * held.tanh(), held], 1)
    read, kept, _ = (inputs + product).sigmoid().split(width, 1)
    candidate = (inputs[:, 2 * width :] + read * product[:, 2 * width :]).tanh()
    return candidate + kept * (hidden - candidate)


class _Recur(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, given: Any, states: np.ndarray, inputs: Tensor, weight: Tensor) -> Tensor:
        ctx.given, ctx.found = given, native.recur(given, as_array(inputs), states)
        after = torch.from_numpy(ctx.found[0])
        ctx.save_for_backward(weight, after)
        return after

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Any:
        _ = ctx.saved_tensors  # Raises if one has changed in place.
        after, before, gates = ctx.found
        found = native.recur_backward(ctx.given, after, before, gates, as_array(gradient))
        return None, None, *map(torch.from_numpy, found)
