"""Updates that train the critic alone, so that a good first policy never meets a bad critic."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from envs.errors import SparringError


def critic_of(network: nn.Module) -> nn.Module:
    critic = getattr(network, "critic", None)
    if not isinstance(critic, nn.Module) or not any(True for _ in critic.parameters()):
        raise SparringError(
            "value_warmup_updates trains the layers under the network's `critic` attribute, and it "
            "has none. Name the value layers critic, or set it to 0."
        )
    return critic


@contextmanager
def holding_policy(network: nn.Module) -> Iterator[None]:
    """Nothing outside the critic changes: not a shared trunk, nor a norm's running statistics."""
    critic = critic_of(network)
    own = {id(each) for each in (*critic.parameters(), *critic.buffers())}
    held = [each for each in network.parameters() if each.requires_grad and id(each) not in own]
    buffers = [(each, each.clone()) for each in network.buffers() if id(each) not in own]
    for parameter in held:
        parameter.requires_grad_(False)
    try:
        yield
    finally:
        for parameter in held:
            parameter.requires_grad_(True)
        with torch.no_grad():
            for buffer, before in buffers:
                buffer.copy_(before)
