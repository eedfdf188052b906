"""A network's gradient in one flat buffer, and the clipped optimiser step that applies it."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from _sparring_native import ppo as native
from torch import Tensor, nn

from training.networks.kernels import runs_natively
from training.networks.loss import MEASURES
from training.ppo.graphs import Graphs

#: Torch's betas, and SB3's epsilon.
ADAM_OPTIONS = {"betas": (0.9, 0.999), "eps": 1e-5, "weight_decay": 0, "fused": True}
MOMENTS = ("exp_avg", "exp_avg_sq")
#: As in `clip_grad_norm_`.
NORM_EPSILON = 1e-6
#: In floats: each parameter's gradient starts on a cache line.
ALIGNMENT = 16


@dataclass
class AdamState:
    """What torch's Adam holds. Making that class loads torch's compiler, which takes a second."""

    param_groups: list[dict[str, Any]]
    state: dict[Tensor, dict[str, Tensor]] = field(default_factory=lambda: defaultdict(dict))

    @classmethod
    def of(cls, groups: list[dict[str, Any]], lr: float) -> AdamState:
        return cls([{**group, "lr": lr, **ADAM_OPTIONS} for group in groups])

    def state_dict(self) -> dict[str, Any]:
        """As torch's Adam gives it, with a number in place of each parameter."""
        parameters = [each for group in self.param_groups for each in group["params"]]
        numbers = {each: number for number, each in enumerate(parameters)}
        return {
            "state": {numbers[each]: parts for each, parts in self.state.items()},
            "param_groups": [
                group | {"params": [numbers[each] for each in group["params"]]}
                for group in self.param_groups
            ],
        }

    def as_torch(self) -> torch.optim.Adam:
        """An optimiser that shares these groups and this state."""
        optimizer = torch.optim.Adam(self.param_groups, fused=True)
        optimizer.state = self.state  # type: ignore[assignment]
        return optimizer


Optimizer = AdamState | torch.optim.Optimizer


class Gradient:
    """`buffer` is float32: the gradient of every parameter, and then the `MEASURES`."""

    def __init__(self, network: nn.Module, device: torch.device) -> None:
        self._parameters = list(network.parameters())
        sizes = [-(-each.numel() // ALIGNMENT) * ALIGNMENT for each in self._parameters]
        self.buffer = torch.zeros(sum(sizes) + len(MEASURES), device=device)
        self.of_weights, self.measures = self.buffer.split([sum(sizes), len(MEASURES)])
        #: By parameter, with its own layout, such as channels last.
        self.views: dict[Tensor, Tensor] = {
            each: part.as_strided(each.shape, torch.empty_like(each, device="meta").stride())
            for each, part in zip(self._parameters, self.of_weights.split(sizes), strict=True)
        }
        self.other_types = [each for each in self._parameters if each.dtype != torch.float32]
        #: For `GRADIENT_SUMS`.
        self.sums: dict[int, np.ndarray] = {}

    def attach(self) -> None:
        """Makes `backward` add to the buffer."""
        for parameter, view in self.views.items():
            is_ours = parameter.requires_grad and parameter.dtype == view.dtype
            parameter.grad = view if is_ours else None
        self.sums = {
            id(parameter): view.numpy().reshape(-1)
            for parameter, view in self.views.items()
            if view.is_cpu and view.is_contiguous() and _is_only_summed(parameter)
        }

    def trained(self) -> tuple[bool, ...]:
        return tuple(each.requires_grad for each in self._parameters)

    def take_other_types(self) -> None:
        """After `backward`: adds the gradients that could not be views of the buffer."""
        for parameter in self.other_types:
            if parameter.grad is not None:
                self.views[parameter].add_(parameter.grad)
                parameter.grad = None

    def detach(self) -> None:
        for parameter in self._parameters:
            parameter.grad = None


def _is_only_summed(parameter: Tensor) -> bool:
    """A hook, such as one that logs gradients, is called only if torch does the adding."""
    has_hooks = parameter._backward_hooks or parameter._post_accumulate_grad_hooks
    return parameter.grad is not None and not has_hooks


class Descent(ABC):
    """The optimiser steps of one update. Once a gradient is not finite, none is applied."""

    @abstractmethod
    def step(self, rows: int) -> bool:
        """Clips and applies the gradient of a batch. False means that no more are wanted."""

    @abstractmethod
    def totals(self) -> list[float] | None:
        """The `MEASURES` and the gradient's norm, summed over the rows, unless one was bad."""


@contextmanager
def descending(
    optimizer: Optimizer, gradient: Gradient, max_norm: float, graphs: Graphs
) -> Iterator[Descent]:
    gradient.attach()
    try:
        if _is_plain_adam(optimizer) and _suits_the_kernel(gradient):
            yield NativeDescent(optimizer, gradient, max_norm)
        else:
            in_torch = optimizer.as_torch() if isinstance(optimizer, AdamState) else optimizer
            yield TorchDescent(in_torch, gradient, max_norm, graphs)
    finally:
        gradient.detach()


def _is_plain_adam(optimizer: Optimizer) -> bool:
    """A callback may have changed the optimiser, or hooked its steps."""
    if isinstance(optimizer, AdamState):
        return True
    has_hooks = optimizer._optimizer_step_pre_hooks or optimizer._optimizer_step_post_hooks
    variants = ("weight_decay", "amsgrad", "maximize")
    is_variant = any(group.get(name) for group in optimizer.param_groups for name in variants)
    return type(optimizer) is torch.optim.Adam and not (has_hooks or is_variant)


def _suits_the_kernel(gradient: Gradient) -> bool:
    alike = all(each.stride() == view.stride() for each, view in gradient.views.items())
    return runs_natively(gradient.buffer) and alike and not gradient.other_types


def _trained(optimizer: Optimizer) -> Iterator[tuple[dict[str, Any], Tensor]]:
    for group in optimizer.param_groups:
        yield from ((group, each) for each in group["params"] if each.requires_grad)


class NativeDescent(Descent):
    def __init__(self, optimizer: Optimizer, gradient: Gradient, max_norm: float) -> None:
        self._max_norm, self._measures = max_norm, gradient.measures.numpy()
        self._totals: list[float] | None = [0.0] * (len(MEASURES) + 1)
        rows: list[Any] = []
        for group, parameter in _trained(optimizer):
            if not (state := optimizer.state[parameter]):
                state["step"] = torch.zeros(())
                state |= {name: torch.zeros_like(parameter) for name in MOMENTS}
            alike = parameter.detach(), gradient.views[parameter], *map(state.get, MOMENTS)
            options = float(group["lr"]), *group["betas"], group["eps"]
            rows.append((*_in_memory_order(*alike), state["step"].numpy(), *options))
        self._adam = native.Adam(rows)
        self._parameters = [parameter for _, parameter in _trained(optimizer)]

    def step(self, rows: int) -> bool:
        assert self._totals is not None
        measures = self._measures.tolist()
        norm = self._adam.step(self._max_norm) if math.isfinite(sum(measures)) else math.nan
        if not math.isfinite(norm):
            self._totals = None
            return False
        torch.autograd.graph.increment_version(self._parameters)
        pairs = zip(self._totals, (*measures, norm), strict=True)
        self._totals = [total + rows * each for total, each in pairs]
        return True

    def totals(self) -> list[float] | None:
        return self._totals


def _in_memory_order(*tensors: Any) -> list[np.ndarray]:
    """Views with their axes in the order in which the first is contiguous."""
    arrays, strides = [each.numpy() for each in tensors], tensors[0].stride()
    if arrays[0].flags.c_contiguous:
        return arrays
    axes = sorted(range(len(strides)), key=lambda axis: -strides[axis])
    return [each.transpose(axes) for each in arrays]


class TorchDescent(Descent):
    """The same step in torch's own operations, for a GPU or for another optimiser."""

    def __init__(
        self, optimizer: torch.optim.Optimizer, gradient: Gradient, max_norm: float, graphs: Graphs
    ) -> None:
        self._optimizer, self._gradient, self._max_norm = optimizer, gradient, max_norm
        device, groups = gradient.buffer.device, optimizer.param_groups
        self._totals = torch.zeros(len(MEASURES) + 1, device=device)
        self._found_inf = torch.zeros((), device=device)
        # Fused Adam skips its step while GradScaler's flag `found_inf` is set, so the host need
        # not wait to see each gradient. Where that may be ignored, the host looks.
        is_fused = _is_plain_adam(optimizer) and all(group["fused"] for group in groups)
        self._host_looks = not is_fused or device.type == "mps"
        self._graphs = graphs
        self._rates = [torch.full((), float(group["lr"]), device=device) for group in groups]

    def step(self, rows: int) -> bool:
        if self._host_looks:
            measures, self._found_inf = self._clip(self._found_inf)
            if self._found_inf:
                return False
            self._optimizer.step()
        else:
            inputs = self._found_inf, *self._rates
            measures, found_inf = self._graphs.run(self._fused_step, self._constants(), *inputs)
            self._found_inf.copy_(found_inf)
        self._totals.add_(measures, alpha=rows)
        return True

    def totals(self) -> list[float] | None:
        return None if self._found_inf else self._totals.tolist()

    def _clip(self, found_inf: Tensor) -> tuple[Tensor, Tensor]:
        gradient = self._gradient
        norm = torch.linalg.vector_norm(gradient.of_weights)
        gradient.of_weights.mul_((self._max_norm / (norm + NORM_EPSILON)).clamp(max=1))
        for each in gradient.other_types:
            each.grad = gradient.views[each].to(each.dtype) if each.requires_grad else None
        measures = torch.cat([gradient.measures, norm.reshape(1)])
        return measures, found_inf.masked_fill(~measures.isfinite().all(), 1)

    def _fused_step(self, found_inf: Tensor, *rates: Tensor) -> tuple[Tensor, Tensor]:
        measures, found_inf = self._clip(found_inf)
        optimizer, groups = self._optimizer, self._optimizer.param_groups
        before = [dict(group) for group in groups]
        is_captured = found_inf.is_cuda and torch.cuda.is_current_stream_capturing()
        vars(optimizer)["found_inf"] = found_inf
        try:
            for group, rate in zip(groups, rates, strict=True):
                group.update(lr=rate, capturable=is_captured)
            optimizer.step()
        finally:
            del vars(optimizer)["found_inf"]
            for group, own in zip(groups, before, strict=True):
                group.update(own)
        return measures, found_inf

    def _constants(self) -> tuple[Any, ...]:
        """A restored checkpoint brings new moments, and the critic's warm-up trains fewer."""
        optimizer = self._optimizer
        states = (optimizer.state.get(parameter, {}) for _, parameter in _trained(optimizer))
        addresses = (each.data_ptr() for state in states for each in state.values())
        options = ((*group["betas"], group["eps"]) for group in optimizer.param_groups)
        return "step", self._max_norm, self._gradient.trained(), *options, *addresses
