"""A model's state as flat tensors, and back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from envs.batch import Batch
from envs.errors import SparringError
from envs.stored import Format, TooNew, is_count
from training.ppo.episodes import Tally
from training.ppo.interface import State

if TYPE_CHECKING:  # A cluster's actors do without SB3.
    from training.ppo.policy import NetworkPolicy

FORMAT = Format("sparring-trainer-state", 1)
ADAM = "adam."
BATCH = "batch."
ADAM_PARTS = ("step", "exp_avg", "exp_avg_sq")

Tensors = Mapping[str, Tensor]


def snapshot(tensors: Tensors, prefix: str = "") -> dict[str, Tensor]:
    return {
        prefix + name: tensor.detach().to("cpu", copy=True).contiguous()
        for name, tensor in tensors.items()
    }


def under(prefix: str, tensors: Tensors) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensors[name] for name in tensors if name.startswith(prefix)}


def layout(tensors: Tensors) -> dict[str, tuple[torch.dtype, torch.Size]]:
    return {name: (tensor.dtype, tensor.shape) for name, tensor in tensors.items()}


def damaged(what: str) -> SparringError:
    return SparringError(f"The saved state {what}. Use another checkpoint, or a new save_dir.")


def read_counters(state: State, names: Sequence[str]) -> list[int]:
    FORMAT.check(state.meta.get("version"), "The saved state")
    for name in names:
        if not is_count(state.meta.get(name)):
            raise damaged(f"has no count of {name}")
    return [state.meta[name] for name in names]


def capture_policy(policy: NetworkPolicy) -> dict[str, Tensor]:
    tensors = snapshot(policy.state_dict())
    for name, parameter in policy.network.named_parameters():
        tensors |= snapshot(policy.optimizer.state.get(parameter, {}), f"{ADAM}{name}.")
    return tensors


def restore_policy(policy: NetworkPolicy, tensors: Tensors) -> None:
    """Raises before it changes anything."""
    weights = policy.state_dict()
    shapes = {name: tensor.shape for name, tensor in weights.items()}
    stepped = {
        name: parameter
        for name, parameter in policy.network.named_parameters()
        if f"{ADAM}{name}.step" in tensors
    }
    for name, parameter in stepped.items():
        for part in ADAM_PARTS:
            shapes[f"{ADAM}{name}.{part}"] = torch.Size() if part == "step" else parameter.shape
    for name, shape in shapes.items():
        if name not in tensors:
            raise damaged(f"is of another network: it has no {name}")
        if tensors[name].shape != shape:
            found = list(tensors[name].shape)
            raise damaged(f"is of another network: its {name} is {found}, not {list(shape)}")
        if tensors[name].isnan().any():
            raise damaged(f"holds a NaN in {name}")
    for name in sorted(under("network.", tensors).keys() - under("network.", weights).keys()):
        raise damaged(f"is of another network: it has a {name}")

    policy.load_state_dict({name: tensors[name] for name in weights})
    policy.optimizer.state.clear()
    for name, parameter in stepped.items():
        saved = {part: tensors[f"{ADAM}{name}.{part}"] for part in ADAM_PARTS}
        # Fused Adam needs the moments laid out as their parameter is, and the step beside them.
        policy.optimizer.state[parameter] = {
            part: tensor.to(parameter.device, torch.float32, copy=True)
            if part == "step"
            else torch.empty_like(parameter).copy_(tensor)
            for part, tensor in saved.items()
        }


def capture_episodes(batches: Sequence[Batch], tallies: Sequence[Tally]) -> dict[str, Tensor]:
    """Empty unless every batch can give its state."""
    tensors: dict[str, Tensor] = {}
    for index, (batch, tally) in enumerate(zip(batches, tallies, strict=True)):
        if (state := batch.get_state()) is None:
            return {}
        arrays = tally.running | {"state": np.frombuffer(state, np.uint8)}
        tensors |= {f"{BATCH}{index}.{name}": torch.tensor(a) for name, a in arrays.items()}
    return tensors


def restore_episodes(batches: Sequence[Batch], tallies: Sequence[Tally], tensors: Tensors) -> bool:
    """False means that the slots have to be reset."""
    if f"{BATCH}{len(batches)}.state" in tensors:
        return False
    for index, (batch, tally) in enumerate(zip(batches, tallies, strict=True)):
        saved = under(f"{BATCH}{index}.", tensors)
        state = saved.pop("state", None)
        running = {name: torch.from_numpy(array) for name, array in tally.running.items()}
        if state is None or state.dtype != torch.uint8 or layout(saved) != layout(running):
            return False
        try:
            batch.set_state(state.numpy().tobytes())
        except TooNew:
            raise
        except SparringError:
            return False
        waiting = ~batch.buffers.acting.any(axis=1)
        if batch.buffers.ended.any() or (waiting.any() and not batch.may_wait):
            return False
        for name, total in running.items():
            total.copy_(saved[name])
    return True
