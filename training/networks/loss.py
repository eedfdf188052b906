"""PPO's loss in torch, and its gradient by native kernels of the same meaning."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from training.networks.heads import Head, NativeHead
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
    """The mean loss of samples [N], and the `MEASURES`."""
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


def ppo_gradients(
    head: Head,
    values: Tensor,
    actions: Tensor,
    old_log_probs: Tensor,
    advantages: Tensor,
    targets: Tensor,
    clip: float | Tensor,
    value_coef: float | Tensor,
    ent_coef: float | Tensor,
    share: float | Tensor = 1.0,
    barrier_coef: float | Tensor | None = None,
) -> tuple[list[Tensor], list[Tensor], Tensor]:
    """The `MEASURES`, after the arguments of `torch.autograd.backward` for `share` of the loss.

    The barrier adds to the gradient, and to no measure.
    """
    given, settings = (values, old_log_probs, advantages, targets), (clip, value_coef, ent_coef)
    if not (isinstance(head, NativeHead) and runs_natively(*given)):
        loss, measures = clipped_loss(*head.log_prob_and_entropy(actions), *given, *settings)
        if barrier_coef is not None:
            loss = loss + barrier_coef * head.barrier(actions.long()).mean()
        return [loss * share], [torch.ones_like(loss)], measures
    categoricals: Any = head.categoricals
    taken = actions.numpy().astype("int64", order="C")
    arguments = *map(as_array, given), *map(float, settings), float(share)
    barrier = float(barrier_coef or 0)
    measures, of_scores, of_values = categoricals.clipped_loss(taken, *arguments, barrier)
    pairs = (head.scores, of_scores.reshape(head.scores.shape)), (values, of_values)
    # A frozen part of a network has no gradient.
    found = [pair for pair in pairs if pair[0].requires_grad]
    gradients = [torch.from_numpy(gradient) for _, gradient in found]
    return [output for output, _ in found], gradients, torch.from_numpy(measures)
