"""PPO's loss, as one operator. See operators.py."""

from __future__ import annotations

from typing import Any

import torch
from _sparring_native import kernels as native
from torch import Tensor
from torch.autograd.function import once_differentiable

from training.networks.kernels import as_array, runs_natively

MEASURES = ("loss", "policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")


def clipped_loss(
    log_probs: Tensor,
    entropy: Tensor,
    values: Tensor,
    old_log_probs: Tensor,
    advantages: Tensor,
    targets: Tensor,
    clip: float | Tensor,
    value_coef: float | Tensor,
    ent_coef: float | Tensor,
) -> tuple[Tensor, Tensor]:
    """The mean loss of samples [N], and the `MEASURES`. Only the first three have gradients."""
    samples = log_probs, entropy, values, old_log_probs, advantages, targets
    if runs_natively(*samples):
        return _ClippedLoss.apply((float(clip), float(value_coef), float(ent_coef)), *samples)
    log_ratio = log_probs - old_log_probs
    ratio = log_ratio.exp()
    clipped = ratio.clamp(min=1 - clip).clamp(max=1 + clip)
    policy_loss = -torch.minimum(advantages * ratio, advantages * clipped).mean()
    value_loss = torch.nn.functional.mse_loss(values, targets)
    entropy = entropy.mean()
    loss = policy_loss + value_coef * value_loss - ent_coef * entropy
    with torch.no_grad():
        approx_kl = (ratio - 1 - log_ratio).mean()
        clip_fraction = (ratio != clipped).float().mean()
        measures = torch.stack([loss, policy_loss, value_loss, entropy, approx_kl, clip_fraction])
    return loss, measures


class _ClippedLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, settings: tuple[float, ...], *samples: Tensor) -> tuple[Tensor, Tensor]:
        found, ctx.gradients = native.clipped_loss(*map(as_array, samples), *settings)
        measures = torch.from_numpy(found)
        ctx.mark_non_differentiable(measures)
        ctx.set_materialize_grads(False)
        return torch.from_numpy(found[0, ...].copy()), measures

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor, _: None) -> Any:
        return None, *map(torch.from_numpy, ctx.gradients * gradient.item()), None, None, None
