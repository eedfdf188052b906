"""The policy of a MaskablePPO `.zip`, as an export."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from envs.agents.conversion import convert, weights_of
from envs.agents.export_files import pack_export
from envs.agents.exported import describe_policy
from envs.agents.unpickling import load_tensors
from envs.spec import ACTION_MASK, Spec
from envs.translation import Translation, translate_spaces

#: As `ReturnScale` had it, in the releases whose zips hold no export.
MIN_DEVIATION = 0.01


def export_policy(
    policy_class: type,
    arguments: Mapping[str, Any],
    observation_space: spaces.Space,
    action_space: spaces.Space,
    parameters: bytes,
    trusted: bool,
) -> dict[str, bytes]:
    if not issubclass(policy_class, MaskableActorCriticPolicy):
        raise ValueError("it holds no policy that takes masks")
    state, returns = load_tensors(parameters), None
    if isinstance(spec := arguments.get("spec"), Spec):
        # Our own policy brings its whole network.
        network = arguments["network"]
        own = {name.removeprefix("network."): tensor for name, tensor in state.items()}
        network.load_state_dict({name: own[name] for name in network.state_dict()})
        sparse = "rows" in inspect.signature(network.forward).parameters
        deviation = max(float(state["scale.variance"].sqrt()), MIN_DEVIATION)
        returns = {"mean": float(state["scale.mean"]), "deviation": deviation}
    else:
        spec = translate_spaces(observation_space, action_space)
        unneeded = {"optimizer_class": lambda *_, **__: None, "ortho_init": False}
        # On `meta`, layers take no memory until they take the file's weights, whatever sizes it
        # claims. A user's own class may hold tensors that the file does not.
        with torch.device("cpu" if trusted else "meta") as device:
            placed = type(policy_class.__name__, (policy_class,), {"device": device})
            policy = placed(observation_space, action_space, float, **{**arguments, **unneeded})
        policy.load_state_dict(state, assign=True)
        network = _StockNetwork(policy, spec)
        sparse = network.translation.holds_mask
    meta = describe_policy(spec) | {"returns": returns}
    return pack_export(meta, convert(network, spec, sparse), weights_of(network))


class _StockNetwork(nn.Module):
    """A stock policy over `Spec.fields`. One that observes its mask gets it from the pairs."""

    def __init__(self, policy: MaskableActorCriticPolicy, spec: Spec) -> None:
        super().__init__()
        self.policy, self.translation, self.bits = policy, Translation.of(spec), spec.mask_bits

    def forward(self, fields: Mapping[str, Tensor], *pairs: Tensor) -> tuple[Tensor, Tensor]:
        policy, seen = self.policy, {}
        for leaf in self.translation.leaves:
            array = fields[leaf.field]
            if leaf.sizes:
                parts = array.float().split(list(leaf.sizes), dim=1)
                array = torch.stack([part.argmax(1) for part in parts], dim=1)
            seen[leaf.path[0] if leaf.path else None] = array
        if pairs:
            places = pairs[0] * self.bits + pairs[1]
            mask = torch.zeros(array.shape[0] * self.bits).scatter(0, places, 1.0)
            seen[ACTION_MASK] = mask.reshape(-1, self.bits)
        features = policy.extract_features(seen.get(None, seen))  # type: ignore[arg-type]
        actor, critic = features if isinstance(features, tuple) else (features, features)
        logits = policy.action_net(policy.mlp_extractor.forward_actor(actor))
        values = policy.value_net(policy.mlp_extractor.forward_critic(critic))[:, 0]
        return logits.flatten().index_select(0, places) if pairs else logits, values
