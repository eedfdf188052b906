"""The memory that a run uses, and whether it can fit."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterable

import psutil
import torch

from envs.spec import Spec
from envs.stored import MB
from training.machine import usable_memory
from training.networks.base import Network, example_observations
from training.ppo.interface import TrainingError
from training.settings.schema import ALPHAZERO, Settings

#: The weights and Adam's two moments are in the last snapshot, and in the next as it is taken.
COPIES_IN_SNAPSHOTS = 6
#: The weights, their gradient and Adam's two moments.
COPIES_ON_DEVICE = 4


def check_memory(network: Network, spec: Spec, settings: Settings, on_cpu: bool) -> None:
    """Refuses a run whose largest arrays alone cannot fit. `network` may be on the meta device."""
    weights = sum(each.nbytes for each in network.parameters())
    weights *= COPIES_IN_SNAPSHOTS + COPIES_ON_DEVICE * on_cpu
    row = sum(each.nbytes for each in network.pack(example_observations(spec, 1)).values())
    rows = max(settings.steps_per_update, settings.n_envs) * (settings.max_policy_lag + 1)
    targets = (settings.algorithm == ALPHAZERO) * spec.mask_bits * torch.float32.itemsize
    rollout = on_cpu * rows * (row + spec.mask_bytes + targets)
    if weights + rollout > (limit := _host_limit()):
        lower = "trunk_channels" if weights > rollout else "steps_per_update"
        raise TrainingError(
            f"The run would be out of memory: it needs {weights // MB:,} MB to train its network "
            f"and {rollout // MB:,} MB for a rollout, and can have {limit // MB:,} MB. Lower "
            f"{lower}, or make the observation smaller."
        )


def _host_limit() -> int:
    limit = usable_memory() + psutil.swap_memory().total
    if sys.platform == "linux":
        process = psutil.Process()
        if (most := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            limit = min(limit, most - process.memory_info().vms)
    return limit


def read_memory(
    device: torch.device, workers: Iterable[psutil.Process]
) -> dict[str, tuple[int, int]]:
    """For the host, workers included, and any GPU: the bytes in use and the bytes there are."""
    used = psutil.Process().memory_info().rss
    for worker in workers:
        with contextlib.suppress(psutil.Error):
            used += worker.memory_info().rss
    readings = {"host": (used, usable_memory())}
    if device.type == "cuda":
        total = torch.cuda.get_device_properties(device).total_memory
        readings["gpu"] = (torch.cuda.memory_reserved(device), total)
    return readings
