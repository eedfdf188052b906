"""SOAP (Vyas and others, 2024): Adam in the eigenvectors of each matrix's gradients.

Adam scales each weight alone, and so learns slowly from inputs that rise and fall together.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from training.ppo.descent import MOMENTS

MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.99, 1e-7
#: The steps between new eigenvectors, and those over which the rate rises while they are poor.
REFRESH, WARMUP = 10, 40
#: A longer side is not rotated, since its eigenvectors would cost more than a step.
MAX_SIDE = 512


def own_shapes(parameter: Tensor) -> dict[str, torch.Size]:
    """Of what is kept for a parameter beside Adam's own state."""
    matrix = _as_matrix(parameter).shape
    shapes = {"rotated_sq": matrix}
    for axis, side in enumerate(matrix):
        if 1 < side <= MAX_SIDE:
            shapes[f"gram_{axis}"] = shapes[f"basis_{axis}"] = torch.Size((side, side))
    return shapes


class Soap(torch.optim.Optimizer):
    """It keeps Adam's moments too, so that stock SB3 can train on from a model.zip."""

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    step = _step(self._state_of(parameter), parameter.grad)
                    parameter.sub_(step.reshape(parameter.shape), alpha=float(group["lr"]))

    def _state_of(self, parameter: Tensor) -> dict[str, Tensor]:
        if not (state := self.state[parameter]):
            state["step"] = torch.zeros(())
            state |= {name: torch.zeros_like(parameter) for name in MOMENTS}
            for name, shape in own_shapes(parameter).items():
                state[name] = torch.zeros(shape, device=parameter.device)
                if name.startswith("basis"):
                    state[name].fill_diagonal_(1)
        return state


def _as_matrix(tensor: Tensor) -> Tensor:
    return tensor.flatten(1) if tensor.ndim > 1 else tensor.reshape(-1, 1)


def _step(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    count = int(state["step"].add_(1))
    state["exp_avg"].lerp_(gradient, 1 - MEAN_DECAY)
    state["exp_avg_sq"].lerp_(gradient.square(), 1 - SQUARE_DECAY)
    gradient, squares = _as_matrix(gradient).float(), state["rotated_sq"]
    bases = {axis: state[name] for axis in (0, 1) if (name := f"basis_{axis}") in state}
    for axis, basis in bases.items():
        rows = gradient.T if axis else gradient
        gram = state[f"gram_{axis}"].lerp_(rows @ rows.T, 1 - SQUARE_DECAY)
        if count < REFRESH or count % REFRESH == 0:
            new = torch.linalg.eigh(gram.cpu().double()).eigenvectors.to(basis)
            squares.copy_(_rotated(squares, {axis: (basis.T @ new).square()}))
            basis.copy_(new)
    squares.lerp_(_rotated(gradient, bases).square(), 1 - SQUARE_DECAY)
    deviations = (squares / (1 - SQUARE_DECAY**count)).sqrt_().add_(EPSILON)
    step = _rotated(_as_matrix(state["exp_avg"]).float(), bases) / deviations
    back = {axis: basis.T for axis, basis in bases.items()}
    return _rotated(step, back) * (min(count / WARMUP, 1) / (1 - MEAN_DECAY**count))


def _rotated(matrix: Tensor, bases: dict[int, Tensor]) -> Tensor:
    for axis, basis in bases.items():
        matrix = matrix @ basis if axis else basis.T @ matrix
    return matrix
