"""A model's state as flat tensors, and back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from envs.batch import Batch
from envs.errors import SparringError
from envs.stored import Format, TooNew
from training.ppo.descent import MOMENTS, Optimizer
from training.ppo.soap import Soap, own_shapes
from training.ppo.tally import Tally

if TYPE_CHECKING:  # A cluster's actors do without SB3.
    from training.ppo.policy import NetworkPolicy

FORMAT = Format("sparring-trainer-state", 1)
ADAM = "adam."
BATCH, HELD = "batch.", "held."
SAVED = "The saved state"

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


def damaged(what: str, source: object = SAVED) -> SparringError:
    return SparringError(f"{source} {what}. Use another checkpoint, or a new save_dir.")


def capture_adam(network: nn.Module, optimizer: Optimizer, prefix: str = "") -> dict[str, Tensor]:
    """Adam's state, as `<prefix><parameter>.<part>`."""
    tensors: dict[str, Tensor] = {}
    for name, parameter in network.named_parameters():
        tensors |= snapshot(optimizer.state.get(parameter, {}), f"{prefix}{name}.")
    return tensors


def restore_adam(
    network: nn.Module, optimizer: Optimizer, tensors: Tensors, prefix: str = ""
) -> None:
    """Raises before it changes anything, since fused Adam trusts the shapes that it is given."""
    state: dict[Tensor, dict[str, Tensor]] = {}
    for name, parameter in network.named_parameters():
        if f"{prefix}{name}.step" not in tensors:
            continue
        moments = dict.fromkeys(MOMENTS, parameter.shape)
        own = own_shapes(parameter) if isinstance(optimizer, Soap) else {}
        shapes = {"step": torch.Size()} | moments | own
        _check({f"{prefix}{name}.{part}": shape for part, shape in shapes.items()}, tensors)
        saved = {part: tensors[f"{prefix}{name}.{part}"] for part in shapes}
        # Fused Adam needs the moments laid out as their parameter is, and the step beside them.
        state[parameter] = {
            part: torch.empty_like(parameter).copy_(each)
            if part in moments
            else each.to(parameter.device, torch.float32, copy=True)
            for part, each in saved.items()
        }
    optimizer.state.clear()
    optimizer.state.update(state)


def capture_policy(policy: NetworkPolicy) -> dict[str, Tensor]:
    return snapshot(policy.state_dict()) | capture_adam(policy.network, policy.adam, ADAM)


def restore_policy(policy: NetworkPolicy, tensors: Tensors) -> None:
    """Raises before it changes anything."""
    weights = checked_weights(policy, tensors)
    restore_adam(policy.network, policy.adam, tensors, ADAM)
    policy.load_state_dict(weights)


def checked_weights(policy: nn.Module, tensors: Tensors, source: object = SAVED) -> Tensors:
    """The network and the scale of the returns, out of a state's tensors."""
    shapes = {name: tensor.shape for name, tensor in policy.state_dict().items()}
    extra = [name for name in tensors if name.startswith("network.") and name not in shapes]
    _check(shapes | dict.fromkeys(extra), tensors, source)
    return {name: tensors[name] for name in shapes}


def _check(
    shapes: Mapping[str, torch.Size | None], tensors: Tensors, source: object = SAVED
) -> None:
    for name, shape in sorted(shapes.items()):
        found = list(tensors[name].shape) if name in tensors else None
        if found != (wanted := None if shape is None else list(shape)):
            raise SparringError(
                f"{source} was trained with another architecture: its {name} has shape {found}, "
                f"and this network's has {wanted}. Use the same network, or start a new run."
            )
        if tensors[name].isnan().any():
            raise damaged(f"holds a NaN in {name}", source)


def capture_episodes(batches: Sequence[Batch], tallies: Sequence[Tally]) -> dict[str, Tensor]:
    """Empty unless every batch can give its state."""
    tensors: dict[str, Tensor] = {}
    for index, (batch, tally) in enumerate(zip(batches, tallies, strict=True)):
        if (state := batch.get_state()) is None:
            return {}
        arrays = tally.running | {"state": np.frombuffer(state, np.uint8)}
        arrays |= {HELD + name: array for name, array in tally.held.items()}
        tensors |= {f"{BATCH}{index}.{name}": torch.tensor(a) for name, a in arrays.items()}
    return tensors


def restore_episodes(batches: Sequence[Batch], tallies: Sequence[Tally], tensors: Tensors) -> bool:
    """False means that the slots have to be reset."""
    if f"{BATCH}{len(batches)}.state" in tensors:
        return False
    for index, (batch, tally) in enumerate(zip(batches, tallies, strict=True)):
        saved = under(f"{BATCH}{index}.", tensors)
        state = saved.pop("state", None)
        held = {name: saved.pop(HELD + name).numpy().copy() for name in under(HELD, saved)}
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
        tally.held = held
    return True
