"""A Network as the policy that stock MaskablePPO expects, which is also what model.zip holds."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor, nn

from envs.errors import SparringError
from envs.spec import OBSERVATION, Spec
from training.networks.base import Network, Observations, SparseNetwork
from training.networks.heads import ILLEGAL, DenseHead
from training.ppo.descent import AdamState, Optimizer
from training.ppo.returns import ReturnScale

Masks = np.ndarray | Tensor | None
POLICY_GROUP, CRITIC_GROUP = 0, 1


class OverNetwork(BasePolicy):
    """What our policies share, whichever of SB3's they subclass."""

    def _take(self, network: Network, spec: Spec, lr_schedule: Schedule) -> None:
        self.network, self.spec = network, spec
        self.scale = ReturnScale()
        # SB3 moves an image's channels to the front before any policy sees it.
        self._transposed = {
            name
            for name, box in spec.fields.items()
            if is_image_space(box) and not is_image_space_channels_first(box)
        }
        critic = getattr(network, "critic", None)
        own = {id(each) for each in critic.parameters()} if isinstance(critic, nn.Module) else set()
        groups = [
            {"params": [each for each in network.parameters() if (id(each) in own) == is_critic]}
            for is_critic in (False, True)
        ]
        #: The optimiser's groups and state. It is `optimizer` itself, once that is asked for.
        self.adam: Optimizer = AdamState.of(groups, lr_schedule(1))

    @property
    def optimizer(self) -> torch.optim.Optimizer:
        if isinstance(self.adam, AdamState):
            self.adam = self.adam.as_torch()
        return self.adam

    @optimizer.setter
    def optimizer(self, optimizer: torch.optim.Optimizer) -> None:
        self.adam = optimizer

    def make_features_extractor(self) -> Any:
        return _NoFeatures()

    def _build(self, lr_schedule: Schedule) -> None:
        """The network brings every layer."""

    def portable_arguments(self) -> dict[str, Any]:
        """The constructor's own arguments, in a form that loads on a machine with no GPU."""
        return {"network": copy.deepcopy(self.network).cpu(), "spec": self.spec}

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return self.portable_arguments() | {
            "observation_space": self.observation_space,
            "action_space": self.action_space,
            "lr_schedule": self._dummy_schedule,
        }

    def _observations(self, obs: PyTorchObs) -> Observations:
        """Back in the env's own layout and types, which some of SB3's buffers do not keep."""
        given = obs if isinstance(obs, dict) else {OBSERVATION: obs}
        observations = {}
        for name, box in self.spec.fields.items():
            array = given[name].movedim(1, -1) if name in self._transposed else given[name]
            dtype = np.dtype(np.float32 if box.dtype == np.float64 else box.dtype)
            observations[name] = array.to(getattr(torch, dtype.name))
        return self.network.pack(observations)

    def _flat_masks(self, action_masks: Masks, count: int) -> Tensor:
        if action_masks is None:
            if isinstance(self.network, SparseNetwork):
                raise SparringError("This policy scores only legal actions. Pass action_masks.")
            action_masks = torch.ones(count, self.spec.flat_mask_bits, dtype=torch.bool)
        masks = torch.as_tensor(action_masks, dtype=torch.bool, device=self.device)
        return masks.reshape(count, masks.numel() // count)


class NetworkPolicy(OverNetwork, MaskableActorCriticPolicy):
    """Saved zips name this class and its arguments, so both must stay."""

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        network: Network,
        spec: Spec,
        use_sde: bool = False,
    ) -> None:
        """`use_sde` is only taken, since stock PPO passes it."""
        super().__init__(observation_space, action_space, lr_schedule)
        self._take(network, spec, lr_schedule)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Masks = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self._evaluate(obs, action_masks, deterministic)
        actions = distribution.get_actions(deterministic=deterministic)
        shape = self.action_space.shape or ()
        return actions.reshape(-1, *shape), values, distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Masks = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        distribution, values = self._evaluate(obs, action_masks)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: PyTorchObs, action_masks: Masks = None) -> Any:
        return self._evaluate(obs, action_masks)[0]

    def _predict(
        self, observation: PyTorchObs, deterministic: bool = False, action_masks: Masks = None
    ) -> Tensor:
        distribution = self._evaluate(observation, action_masks, deterministic)[0]
        return distribution.get_actions(deterministic=deterministic)

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        return self.scale.to_returns(self.network.values(self._observations(obs))).unsqueeze(1)

    def _evaluate(
        self, obs: PyTorchObs, action_masks: Masks, greedy: bool = False
    ) -> tuple[Any, Tensor]:
        observations = self._observations(obs)
        masks = self._flat_masks(action_masks, len(next(iter(observations.values()))))
        if isinstance(self.network, SparseNetwork):
            pairs = masks.nonzero(as_tuple=True)
            scores, values = self.network(observations, *pairs)
            logits = scores.new_full(masks.shape, ILLEGAL).index_put(pairs, scores)
        else:
            logits, values = self.network(observations)
        values = self.scale.to_returns(values).unsqueeze(1)

        if self.spec.depends_on or (greedy and self.spec.action_groups):
            return _OwnDistribution(logits, masks, self.spec), values
        distribution = self.action_dist.proba_distribution(action_logits=logits.contiguous())
        distribution.apply_masking(masks)
        return distribution, values


class _NoFeatures(nn.Module):
    features_dim = 0


def with_tables(masks: Tensor, spec: Spec) -> Tensor:
    """Stock's masks are flat, and allow each pair of legal values."""
    if masks.shape[1] != spec.flat_mask_bits or not spec.depends_on:
        return masks
    parts = masks.split(list(spec.components), dim=1)
    tables = [
        parts[component].repeat(1, spec.components[spec.depends_on[component]])
        for component in spec.mask_tables
    ]
    return torch.cat([masks, *tables], dim=1)


class _OwnDistribution:
    """Stock has no dependent components or groups."""

    def __init__(self, logits: Tensor, masks: Tensor, spec: Spec) -> None:
        self._head = DenseHead(logits, with_tables(masks, spec), spec)
        self.logits, self.entropy = logits, self._head.entropy

    def get_actions(self, deterministic: bool = False) -> Tensor:
        return self._head.greedy() if deterministic else self._head.sample()[0]

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._head.log_prob(actions.long())
