"""The throughput gate's spell of training, and what is seen of it."""

from __future__ import annotations

import subprocess
import threading
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from envs.batch import Batch, Wrapper
from envs.errors import one_line
from envs.masks import is_legal
from training.ppo.interface import Updated
from training.progress import Progress
from training.settings.schema import CommandFlags
from training.trainer import Trainer

MIN_UPDATES = 2
SECONDS_BETWEEN_TEMPERATURES, SENSOR_TIMEOUT_SECONDS = 1, 10


@dataclass
class Evidence:
    """What the benchmark saw, after the warm-up."""

    seconds: float = 0.0
    #: Decisions as the trainer reported them, and as the envs saw them.
    reported: int = 0
    played: int = 0
    illegal: int = 0
    env_failures: int = 0
    #: Decisions in the rollouts that the updates took, which at a lag are the earlier ones.
    due: int = 0
    updates: list[Updated] = field(default_factory=list)
    #: For the host and any GPU: (bytes in use, bytes that there are) after each update.
    memory: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    temperatures: list[float] = field(default_factory=list)
    sensor_fault: str | None = None


class _Audited(Wrapper):
    """Counts the decisions that reach `inner`, and checks each against its mask."""

    def __init__(self, inner: Batch) -> None:
        super().__init__(inner)
        self.played = self.illegal = 0

    def reset(self, where: Any = None, seeds: Any = None, options: Any = None) -> None:
        self.inner.reset(where, seeds, options)

    def step(self, actions: np.ndarray, where: np.ndarray | None = None) -> None:
        acting = self.buffers.acting[:, 0] & (True if where is None else where)
        legal = is_legal(self.spec, self.buffers.masks[:, 0], actions.reshape(self.slots, -1))
        self.played += int(np.count_nonzero(acting))
        self.illegal += int(np.count_nonzero(acting & ~legal))
        self.inner.step(actions, where)

    def use_buffers(self, buffers: Any) -> None:
        self.inner.use_buffers(buffers)
        self.buffers = buffers


class AuditedTrainer(Trainer):
    def open_batch(self, *args: Any, **kwargs: Any) -> Batch:
        return _Audited(super().open_batch(*args, **kwargs))


def gather_evidence(trainer: Trainer, flags: CommandFlags, seen: Evidence) -> None:
    position = Progress().position(trainer.settings)
    audits = [each for each in trainer.batches if isinstance(each, _Audited)]
    trainer.accelerate()
    start, updated = time.monotonic(), None
    while updated is None or time.monotonic() - start < flags.warmup_duration:
        collected, updated = trainer.iterate(position)
    for audit in audits:
        audit.played = 0

    done = threading.Event()
    sensor = threading.Thread(target=watch_temperature, args=(trainer.device, seen, done))
    sensor.start()
    start = time.monotonic()
    try:
        while seen.seconds < flags.benchmark_duration or len(seen.updates) < MIN_UPDATES:
            earlier = collected
            collected, updated = trainer.iterate(position)
            seen.reported += collected.decisions
            seen.env_failures += len(collected.failures)
            seen.due += (earlier if trainer.settings.max_policy_lag else collected).decisions
            seen.updates += [updated] if updated else []
            for place, reading in trainer.memory().items():
                seen.memory.setdefault(place, []).append(reading)
            seen.seconds = time.monotonic() - start
    finally:
        seen.played = sum(audit.played for audit in audits)
        seen.illegal = sum(audit.illegal for audit in audits)
        done.set()
        sensor.join()


def watch_temperature(device: torch.device, seen: Evidence, done: threading.Event) -> None:
    if device.type != "cuda":
        seen.sensor_fault = f"{device.type} has no sensor that can be read"
        return
    try:
        # By UUID, since CUDA_VISIBLE_DEVICES renumbers the GPUs for torch but not for nvidia-smi.
        gpu = f"--id=GPU-{torch.cuda.get_device_properties(device).uuid}"
        query = ["nvidia-smi", gpu, "--query-gpu=temperature.gpu", "--format=csv,noheader,nounits"]
        while not seen.temperatures or not done.wait(SECONDS_BETWEEN_TEMPERATURES):
            answer = subprocess.check_output(query, timeout=SENSOR_TIMEOUT_SECONDS)
            seen.temperatures.append(float(answer))
    except Exception as error:
        seen.sensor_fault = f"nvidia-smi gave no temperature ({one_line(error)})"
