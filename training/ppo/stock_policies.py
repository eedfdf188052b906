"""A Network as the policy of stock PPO or RecurrentPPO, and which of SB3's classes fits a run."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor

from envs.spec import Spec, pack_masks
from training.networks.base import Network, Observations, SparseNetwork
from training.networks.heads import Head, evaluate
from training.networks.memory import FOLLOWS, MEMORY
from training.ppo.policy import Masks, NetworkPolicy, OverNetwork, with_tables

#: SB3's [layer, sequence, number] for an LSTM's two states. Our whole memory is the first.
States = tuple[Tensor, ...]


def stock_classes(spec: Spec, network: Network) -> tuple[Any, Any]:
    """The algorithm that opens its zip, or None if SB3 has none, and the policy."""
    algorithm, policy = (PPO, BoxPolicy) if spec.reals else (MaskablePPO, NetworkPolicy)
    if network.memory_size:
        algorithm, policy = RecurrentPPO, MemoryPolicy  # type: ignore[assignment]
    return None if spec.reals and spec.components else algorithm, policy


class _Distribution:
    def __init__(self, head: Head, shape: tuple[int, ...]) -> None:
        self._head, self._shape, self.entropy = head, shape, head.entropy

    def get_actions(self, deterministic: bool = False) -> Tensor:
        actions = self._head.greedy() if deterministic else self._head.sample()[0]
        return actions.reshape(-1, *self._shape)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._head.log_prob_and_entropy(actions.reshape(len(actions), -1))[0]


class BoxPolicy(OverNetwork, ActorCriticPolicy):
    """Saved zips name this class and its arguments, so both must stay."""

    _action_masks: Masks = None

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        network: Network,
        spec: Spec,
        use_sde: bool = False,
    ) -> None:
        ActorCriticPolicy.__init__(self, observation_space, action_space, lr_schedule)
        self._take(network, spec, lr_schedule)

    def predict(self, *arguments: Any, action_masks: Masks = None, **keywords: Any) -> Any:
        """As stock's, with MaskablePPO's `action_masks` for any discrete parts."""
        self._action_masks = action_masks
        try:
            return super().predict(*arguments, **keywords)
        finally:
            del self._action_masks

    def forward(self, obs: Tensor, deterministic: bool = False) -> Any:
        distribution, values, _ = self._evaluate(self._observations(obs))
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(self, obs: PyTorchObs, actions: Tensor) -> Any:
        distribution, values, _ = self._evaluate(self._observations(obs))
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: PyTorchObs) -> Any:
        return self._evaluate(self._observations(obs))[0]

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        return self._evaluate(self._observations(obs))[1]

    def _evaluate(self, observations: Observations) -> tuple[_Distribution, Tensor, Any]:
        """The distribution, the returns [N, 1], and any next memory."""
        network, spec = self.network, self.spec
        flat = self._flat_masks(self._action_masks, len(next(iter(observations.values()))))
        masks = torch.from_numpy(pack_masks(with_tables(flat, spec).cpu().numpy())).to(self.device)
        is_sparse = isinstance(network, SparseNetwork)
        head, values = evaluate(network, is_sparse, spec, observations, masks)
        distribution = _Distribution(head, self.action_space.shape or ())
        return distribution, self.scale.to_returns(values).unsqueeze(1), head.memory


class MemoryPolicy(BoxPolicy, RecurrentActorCriticPolicy):
    """For any actions. Saved zips name this class and its arguments, so both must stay."""

    def _take(self, network: Network, spec: Spec, lr_schedule: Schedule) -> None:
        super()._take(network, spec, lr_schedule)
        # All that stock reads of an LSTM.
        self.lstm_actor: Any = SimpleNamespace(num_layers=1, hidden_size=network.memory_size)
        self.lstm_hidden_state_shape = (1, 1, network.memory_size)

    def forward(  # type: ignore[override]
        self, obs: Tensor, lstm_states: Any, episode_starts: Tensor, deterministic: bool = False
    ) -> Any:
        distribution, values, states = self._recall(obs, lstm_states.pi, episode_starts)
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions), RNNStates(states, states)

    def evaluate_actions(  # type: ignore[override]
        self, obs: Tensor, actions: Tensor, lstm_states: Any, episode_starts: Tensor
    ) -> Any:
        distribution, values, _ = self._recall(obs, lstm_states.pi, episode_starts)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Tensor, lstm_states: States, episode_starts: Tensor) -> Any:  # type: ignore[override]
        return self._recall(obs, lstm_states, episode_starts)[::2]

    def predict_values(self, obs: Tensor, lstm_states: States, episode_starts: Tensor) -> Tensor:  # type: ignore[override]
        return self._recall(obs, lstm_states, episode_starts)[1]

    def _recall(self, obs: Tensor, states: States, starts: Tensor) -> tuple[Any, Tensor, Any]:
        """The rows are sequences of one length, one after another."""
        first = states[0][0]
        follows = starts.reshape(len(first), -1) == 0
        memory = first.new_zeros(*follows.shape, first.shape[1])
        memory[:, 0] = first * follows[:, :1]
        given = self._observations(obs) | {MEMORY: memory.flatten(0, 1), FOLLOWS: follows}
        distribution, values, after = self._evaluate(given)
        last = after.unflatten(0, follows.shape)[None, :, -1]
        return distribution, values, (last, torch.zeros_like(last))
