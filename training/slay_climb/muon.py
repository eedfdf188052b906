"""Adam, with each matrix's step made orthogonal, as Keller Jordan's Muon does with momentum.

A step then moves a layer as far in its rare directions as in its commonest.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from training.games.slay_climb.layers import Dense
from training.ppo.descent import MOMENTS

BETAS, EPSILON = (0.9, 0.99), 1e-10
#: The share of each weight that a step takes away, for each unit of the learning rate.
DECAY = 0.005
#: The published polynomial, whose five rounds bring every singular value near 1.
POLYNOMIAL, ROUNDS = (3.4445, -4.7750, 2.0315), 5
#: The root mean square of an orthogonal step, which is about that of Adam's own.
STEP_SIZE = 0.2
#: A narrower layer takes Adam's step as it is.
MIN_SIDE = 16
#: A GPU pads the matrices to multiples of this, to take many in one product.
GPU_TILE = 256


class Muon:
    """Its moments are in `state`, as torch's Adam keeps them, so checkpoints hold them."""

    def __init__(self, tower: nn.Module, state: dict[Tensor, dict[str, Tensor]]) -> None:
        self.parameters: list[Tensor] = list(tower.parameters())
        for each in self.parameters:
            if not state[each]:
                state[each] = {name: torch.zeros_like(each) for name in MOMENTS}
                state[each]["step"] = each.new_zeros(())
        self._means, self._squares, self._steps = (
            [state[each][name] for each in self.parameters] for name in (*MOMENTS, "step")
        )
        dense = {id(layer.weight) for layer in tower.modules() if isinstance(layer, Dense)}
        #: The places of the matrices, by their padded shape.
        self._matrices: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for at, each in enumerate(self.parameters):
            if id(each) in dense and min(each.shape) >= MIN_SIDE:
                tile = GPU_TILE if each.is_cuda else 1
                self._matrices[tuple(-(-side // tile) * tile for side in sorted(each.shape))] += [
                    at
                ]

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], rate: Tensor, max_norm: float) -> Tensor:
        """Returns the gradient's norm. One that is not finite changes nothing but the moments' age.

        It never waits for the device, so a CUDA graph can hold it.
        """
        flat = torch.cat([each.flatten() for each in gradients])
        norm = torch.linalg.vector_norm(flat)
        flat = (flat * (max_norm / norm.clamp(min=max_norm))).where(norm.isfinite(), 0)
        parts = flat.split([each.numel() for each in gradients])
        clipped = [part.view(each.shape) for part, each in zip(parts, gradients, strict=True)]
        torch._foreach_add_(self._steps, 1)
        torch._foreach_lerp_(self._means, clipped, 1 - BETAS[0])
        torch._foreach_mul_(self._squares, BETAS[1])
        torch._foreach_addcmul_(self._squares, clipped, clipped, 1 - BETAS[1])

        first, second = (1 - beta ** self._steps[0] for beta in BETAS)
        deviations = torch._foreach_sqrt(self._squares)
        torch._foreach_add_(deviations, EPSILON)
        steps = torch._foreach_div(self._means, deviations)
        torch._foreach_mul_(steps, second.sqrt() / first)
        for shape, places in self._matrices.items():
            _orthogonalize([steps[at] for at in places], shape)
        torch._foreach_add_(steps, self.parameters, alpha=DECAY)
        torch._foreach_mul_(steps, rate * norm.isfinite())
        torch._foreach_sub_(self.parameters, steps)
        return norm


def _orthogonalize(matrices: list[Tensor], shape: tuple[int, ...]) -> None:
    """In place, by Newton-Schulz iteration. `shape` is wide, and has room for each."""
    wide = [each if each.shape[0] <= each.shape[1] else each.T for each in matrices]
    stack = wide[0].new_zeros(len(wide), *shape)
    for place, each in zip(stack, wide, strict=True):
        place[: each.shape[0], : each.shape[1]] = each
    stack /= torch.linalg.vector_norm(stack, dim=(1, 2), keepdim=True) + EPSILON
    linear, cubic, quintic = POLYNOMIAL
    for _ in range(ROUNDS):
        gram = stack @ stack.mT
        stack = stack.baddbmm(
            gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), stack, beta=linear
        )
    for place, each in zip(stack, wide, strict=True):
        rows, columns = each.shape
        torch.mul(place[:rows, :columns], STEP_SIZE * columns**0.5, out=each)
