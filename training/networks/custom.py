"""A user's own torch module, as a Network."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor, nn

from envs.errors import SparringError, one_line
from envs.spec import OBSERVATION, Spec
from training.networks.base import (
    DenseNetwork,
    Network,
    Observations,
    example_observations,
    score_count,
)
from training.networks.default import QUIET_GAIN, critic_head, linear, without_doubles
from training.networks.recall import recall
from training.networks.settings import NetworkSettings

#: A module, or a function that builds one from nothing or from the env's Spec.
Custom = nn.Module | Callable[..., nn.Module]
PROBE_ROWS = 3


class _Wrapper(DenseNetwork):
    def __init__(self, module: nn.Module, spec: Spec) -> None:
        super().__init__()
        self.module = module
        self.is_box = isinstance(spec.observation_space, spaces.Box)

    def pack(self, observations: Observations) -> Observations:
        return without_doubles(observations)

    def run_module(self, observations: Observations) -> Any:
        floats = {name: array.float() for name, array in observations.items()}
        return self.module(floats[OBSERVATION] if self.is_box else floats)


class WholeModule(_Wrapper):
    """A module that returns logits and a value."""

    @property
    def critic(self) -> nn.Module | None:
        return getattr(self.module, "critic", None)

    def forward(self, observations: Observations) -> tuple[Tensor, Tensor]:
        logits, values = self.run_module(observations)
        return logits, values.reshape(-1)


class FeatureModule(_Wrapper):
    """A module that returns features, under our heads."""

    def __init__(self, module: nn.Module, spec: Spec, features: int, critic_hidden: int) -> None:
        super().__init__(module, spec)
        self.features = features
        self.policy = linear(features, score_count(spec), QUIET_GAIN)
        self.critic = critic_head(features, critic_hidden)

    def forward(self, observations: Observations) -> tuple[Tensor, Tensor]:
        features = recall(self.run_module(observations).reshape(-1, self.features))
        return self.policy(features), self.critic(features).squeeze(1)


def wrap_custom(custom: Custom, spec: Spec, settings: NetworkSettings) -> Network:
    module = _build(custom, spec).cpu()
    if isinstance(module, Network):
        return module
    output = _probe(_Wrapper(module, spec), spec)
    if isinstance(output, Tensor) and output.shape[:1] == (PROBE_ROWS,):
        return FeatureModule(module, spec, output[0].numel(), settings.critic_hidden)
    parts = output if isinstance(output, tuple | list) else [output]
    shapes = [
        list(part.shape) if isinstance(part, Tensor) else type(part).__name__ for part in parts
    ]
    logits = [PROBE_ROWS, score_count(spec)]
    if shapes in ([logits, [PROBE_ROWS]], [logits, [PROBE_ROWS, 1]]):
        return WholeModule(module, spec)
    raise SparringError(
        f"Given {PROBE_ROWS} observations, the network returned {', '.join(map(str, shapes))}. "
        f"Return features [N, any], or logits [N, {logits[1]}] and values [N]."
    )


def _build(custom: Custom, spec: Spec) -> nn.Module:
    module: object = custom
    if callable(custom) and not isinstance(custom, nn.Module):
        try:
            inspect.signature(custom).bind()
        except TypeError:
            module = custom(spec)
        else:
            module = custom()
    if not isinstance(module, nn.Module):
        raise SparringError(
            f"The network is a {type(module).__name__}. Pass a torch.nn.Module, or a function that "
            "builds one."
        )
    return module


def _probe(wrapper: _Wrapper, spec: Spec) -> Any:
    try:
        with torch.no_grad():
            return wrapper.eval().run_module(example_observations(spec, PROBE_ROWS))
    except Exception as error:
        shapes = {name: ["N", *box.shape] for name, box in spec.fields.items()}
        given = str(shapes[OBSERVATION] if wrapper.is_box else shapes).replace("'N'", "N")
        raise SparringError(
            f"The network failed on this env's observations ({one_line(error)}). Make it take "
            f"float32 of shape {given}."
        ) from error
