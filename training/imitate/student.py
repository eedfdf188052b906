"""A network that learns a teacher's choices and returns, and how well it has done so."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from envs.masks import split_mask
from envs.spec import unpack_masks
from training.imitate.dataset import Examples
from training.imitate.settings import CloneSettings
from training.networks.heads import Head
from training.ppo.acceleration import Runner
from training.ppo.device import flushing_denormals, naming_memory_setting, seeded_globally
from training.ppo.interface import TrainingError
from training.trainer import Trainer


class Student:
    """Trains the network, the return scale and the optimiser that `trainer` would give to PPO."""

    def __init__(self, trainer: Trainer, settings: CloneSettings) -> None:
        self.policy, self._settings = trainer.model.policy, settings
        self._network, self._spec, self._device = (
            trainer.model.network,
            trainer.spec,
            trainer.device,
        )
        self._runner = Runner(self._network, self._spec, self._device, trainer.acceleration)
        self._max_grad_norm = trainer.settings.max_grad_norm
        self._parameters = list(self._network.parameters())
        groups: list[dict[str, Any]] = [
            {"params": [each for each in self._parameters if each.ndim > 1]},
            {"params": [each for each in self._parameters if each.ndim <= 1], "weight_decay": 0},
        ]
        self.policy.optimizer = torch.optim.AdamW(
            groups, weight_decay=settings.weight_decay, fused=True
        )

    def learn(self, examples: Examples, lr: float, seed: int) -> float:
        """Makes one optimiser step, and returns the policy's loss."""
        optimizer = self.policy.optimizer
        for group in optimizer.param_groups:
            group["lr"] = lr
        if not self._network.training:
            self._network.train()
        with (
            naming_memory_setting(self._device, "cloning", "batch_size"),
            seeded_globally(self._device, seed),
            flushing_denormals(),
        ):
            head, values = self._evaluate(examples)
            policy_loss = self._surprise(head, examples).mean()
            targets = self.policy.scale.to_values(examples.returns.to(self._device))
            errors = (values - targets.nan_to_num()) * ~targets.isnan()
            loss = policy_loss + self._settings.value_weight * errors.square().mean()
            optimizer.zero_grad()
            # A buffer's last batch may be short, and each decision must count the same.
            (loss * len(examples) / self._settings.batch_size).backward()
            norm = torch.nn.utils.clip_grad_norm_(self._parameters, self._max_grad_norm)
            if not (norm.isfinite() and loss.isfinite()):
                raise TrainingError("The clone's loss is not finite. Lower --lr, and run again.")
            optimizer.step()
        return float(policy_loss.detach())

    @torch.no_grad()
    def examine(self, batches: Iterable[Examples]) -> dict[str, float | None]:
        """Accuracies leave out what had one legal value. Value figures are in returns."""
        self._network.eval()
        sums: Counter[str] = Counter()
        for examples in batches:
            head, values = self._evaluate(examples)
            flat = unpack_masks(examples.masks.numpy(), self._spec.flat_mask_bits)
            free = np.stack([part.sum(1) > 1 for part in split_mask(self._spec, flat)], axis=1)
            free &= examples.taught.numpy()[:, None]
            same = (head.greedy().cpu() == examples.actions).numpy()
            known = ~examples.returns.isnan()
            returns = examples.returns[known].double()
            errors = self.policy.scale.to_returns(values).cpu()[known] - returns
            terms = {
                "rows": examples.taught.sum(),
                "loss": self._surprise(head, examples).sum(),
                "choices": free.any(1).sum(),
                "same_choices": (free.any(1) & same.all(1)).sum(),
                "parts": free.sum(),
                "same_parts": (free & same).sum(),
                "known": len(returns),
                "returns": returns.sum(),
                "squares": returns.square().sum(),
                "errors": errors.square().sum(),
            }
            sums.update({name: float(term) for name, term in terms.items()})
        spread = sums["squares"] - sums["returns"] ** 2 / max(sums["known"], 1)
        varies = spread > np.finfo(np.float32).eps * sums["squares"]
        return {
            "accuracy": sums["same_choices"] / max(sums["choices"], 1),
            "component_accuracy": sums["same_parts"] / max(sums["parts"], 1),
            "policy_loss": sums["loss"] / max(sums["rows"], 1),
            "value_rmse": (sums["errors"] / sums["known"]) ** 0.5 if sums["known"] else None,
            "value_r2": 1 - sums["errors"] / spread if varies else None,
        }

    def _surprise(self, head: Head, examples: Examples) -> Tensor:
        log_probs = head.log_prob(examples.actions.to(self._device))
        return -log_probs.where(examples.taught.to(self._device), 0)

    def _evaluate(self, examples: Examples) -> tuple[Head, Tensor]:
        packed = self._network.pack(examples.observations)
        observations = {name: array.to(self._device) for name, array in packed.items()}
        return self._runner.evaluate(observations, examples.masks.to(self._device))
