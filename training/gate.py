"""The throughput gate: a short, audited spell of training that says whether a long one is wise."""

from __future__ import annotations

import math
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from envs.batch import Batch
from envs.errors import SparringError, one_line
from envs.masks import is_legal
from envs.stored import MB, Damaged, Format
from evaluation.command import print_table
from training.console import Console
from training.initial import NETWORK_SETTINGS
from training.machine import usable_cores
from training.plan import make_plan
from training.ppo.interface import TrainingError, Updated
from training.progress import Progress
from training.runs.atomic import write_json
from training.settings.schema import CommandFlags, Settings
from training.settings.stored import show, to_json
from training.trainer import Trainer

FORMAT = Format("sparring-gate", 1)
PASSED, FAILED, NOT_RUN = "passed", "failed", "not run"
#: The settings that a report speaks for. With any other value, the run's speed is unknown.
SPEED_SETTINGS = (
    *("env", *NETWORK_SETTINGS, "stock", "precision", "compile", "workers", "n_envs"),
    *("max_policy_lag", "steps_per_update", "ppo_batch_size", "ppo_minibatch_size", "ppo_epochs"),
)
#: Memory may grow by this share over the second half of the benchmark, and fill this share.
MOST_MEMORY_GROWTH, MOST_MEMORY_USED = 0.05, 0.95
FEWEST_UPDATES = 2
SECONDS_BETWEEN_TEMPERATURES, SENSOR_TIMEOUT_SECONDS = 1, 10

#: Whether a check held, and its evidence.
Verdict = tuple[bool, dict[str, Any]]


class CannotCheck(Exception):
    """There is no evidence either way, which is not a pass."""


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


def run_gate(given: Mapping[str, Any], flags: CommandFlags) -> dict[str, Any]:
    """Writes the report and returns it. No run is started or changed."""
    console = Console(given.get("verbose", Settings.verbose))
    plan = make_plan(given, console)
    path = Path(flags.gate_report or plan.folder.path / "gate.json").expanduser()
    _check_replaceable(path)
    evidence, fault = Evidence(), None
    with _AuditedTrainer(plan.settings, plan.progress.stage) as trainer:
        report = {**FORMAT.stamp, "passed": False, "for": _subject(trainer)}
        # An earlier pass must not outlive a gate that crashes.
        write_json(path, report | {"checks": {}})
        console.say(
            f"Warming up for {flags.warmup_duration:g}s, then measuring for "
            f"{flags.benchmark_duration:g}s."
        )
        try:
            _benchmark(trainer, flags, evidence)
        except TrainingError as error:
            fault = str(error)
            console.warn(fault)
    checks = judge(evidence, plan.settings, flags, trainer.device.type)
    passed = fault is None and all(check["status"] == PASSED for check in checks.values())
    report |= {"passed": passed, "fault": fault, "checks": checks}
    write_json(path, report)
    rows = [(name, check["status"], _show_evidence(check)) for name, check in checks.items()]
    print_table(f"The gate {PASSED if passed else FAILED}", ("check", "status", "evidence"), rows)
    console.say(f"The report is {path}.")
    return report | {"report": str(path)}


def require_gate(path: str, settings: Settings) -> None:
    """Raises unless `path` is a passed report for these settings on this kind of machine."""
    again = "Run --throughput-gate with this run's settings"
    try:
        report = FORMAT.read(Path(path).expanduser())
    except Damaged as fault:
        raise SparringError(f"The gate report {fault}. {again}.") from None
    trainer = Trainer(settings)
    checks, subject = _table(report.get("checks")), _table(report.get("for"))
    needed = _checks_for(trainer.device.type)
    missed = [name for name in needed if _table(checks.get(name)).get("status") != PASSED]
    if missed or report.get("passed") is not True:
        on = f" on {', '.join(missed)}" if missed else ""
        raise SparringError(f"The gate report {path} is not a pass{on}. {again} until it is.")
    for name, now in _subject(trainer).items():
        if subject.get(name) != now:
            raise SparringError(
                f"The gate report {path} is for {name}={show(subject.get(name))}, but this run has "
                f"{show(now)}. {again}."
            )


def judge(
    evidence: Evidence, settings: Settings, flags: CommandFlags, device: str
) -> dict[str, dict[str, Any]]:
    checks = {}
    for name, check in _checks_for(device).items():
        try:
            if len(evidence.updates) < FEWEST_UPDATES:
                raise CannotCheck(f"fewer than {FEWEST_UPDATES} updates were measured")
            held, figures = check(evidence, settings, flags)
            checks[name] = {"status": PASSED if held else FAILED, **figures}
        except CannotCheck as reason:
            checks[name] = {"status": NOT_RUN, "reason": str(reason)}
    return checks


def _checks_for(device: str) -> Mapping[str, Callable[[Evidence, Settings, CommandFlags], Verdict]]:
    checks = {
        "speed": _speed,
        "accounting": _accounting,
        "legality": _legality,
        "lag": _lag,
        "finite_losses": _finite_losses,
        "memory": _memory,
    }
    if device != "cpu":
        checks["temperature"] = _temperature
    return checks


def _speed(seen: Evidence, settings: Settings, flags: CommandFlags) -> Verdict:
    rate, needed = seen.played / seen.seconds, flags.throughput_gate or math.inf
    return rate >= needed, {"steps_per_s": round(rate), "needed": needed}


def _accounting(seen: Evidence, settings: Settings, flags: CommandFlags) -> Verdict:
    samples, due = sum(each.samples for each in seen.updates), seen.due * settings.ppo_epochs
    figures = {"played": seen.played, "reported": seen.reported, "optimized": samples, "due": due}
    return seen.played == seen.reported and samples == due, figures


def _legality(seen: Evidence, settings: Settings, flags: CommandFlags) -> Verdict:
    if not seen.played:
        raise CannotCheck("no action was audited")
    figures = {"audited": seen.played, "illegal": seen.illegal, "env_failures": seen.env_failures}
    return not (seen.illegal or seen.env_failures), figures


def _lag(seen: Evidence, settings: Settings, flags: CommandFlags) -> Verdict:
    most = max(each.policy_lag for each in seen.updates)
    return most <= settings.max_policy_lag, {"most": most, "allowed": settings.max_policy_lag}


def _finite_losses(seen: Evidence, settings: Settings, flags: CommandFlags) -> Verdict:
    bad = sum(not all(map(math.isfinite, vars(each).values())) for each in seen.updates)
    return not bad, {"updates": len(seen.updates), "not_finite": bad}


def _memory(seen: Evidence, settings: Settings, flags: CommandFlags) -> Verdict:
    if not seen.memory:
        raise CannotCheck("memory was not measured")
    held, figures = True, {}
    for place, readings in seen.memory.items():
        used = [each for each, _ in readings]
        peak, halfway = max(used), max(used[: (len(used) + 1) // 2])
        held &= peak <= halfway * (1 + MOST_MEMORY_GROWTH)
        held &= peak <= readings[-1][1] * MOST_MEMORY_USED
        figures[f"{place}_peak_mb"] = peak // MB
        figures[f"{place}_growth_mb"] = (peak - halfway) // MB
    return held, figures


def _temperature(seen: Evidence, settings: Settings, flags: CommandFlags) -> Verdict:
    if seen.sensor_fault or not seen.temperatures:
        raise CannotCheck(seen.sensor_fault or "no temperature was read")
    hottest = max(seen.temperatures)
    return hottest <= flags.max_temperature, {"celsius": hottest, "allowed": flags.max_temperature}


class _Audited(Batch):
    """Counts the decisions that reach `inner`, and checks each against its mask."""

    def __init__(self, inner: Batch) -> None:
        self._inner, self.played, self.illegal = inner, 0, 0
        self.spec, self.slots, self.buffers = inner.spec, inner.slots, inner.buffers

    def reset(self, where: Any = None, seeds: Any = None, options: Any = None) -> None:
        self._inner.reset(where, seeds, options)

    def step(self, actions: np.ndarray, where: np.ndarray | None = None) -> None:
        acting = self.buffers.acting[:, 0] & (True if where is None else where)
        legal = is_legal(self.spec, self.buffers.masks[:, 0], actions.reshape(self.slots, -1))
        self.played += int(np.count_nonzero(acting))
        self.illegal += int(np.count_nonzero(acting & ~legal))
        self._inner.step(actions, where)

    def use_buffers(self, buffers: Any) -> None:
        self._inner.use_buffers(buffers)
        self.buffers = buffers

    def failure(self, slot: int) -> str:
        return self._inner.failure(slot)

    def close(self) -> None:
        self._inner.close()


class _AuditedTrainer(Trainer):
    def open_batch(self, *args: Any, **kwargs: Any) -> Batch:
        return _Audited(super().open_batch(*args, **kwargs))


def _benchmark(trainer: Trainer, flags: CommandFlags, seen: Evidence) -> None:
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
        while seen.seconds < flags.benchmark_duration or len(seen.updates) < FEWEST_UPDATES:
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


def _subject(trainer: Trainer) -> dict[str, Any]:
    device = trainer.device
    return {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "cores": usable_cores(),
        "threads": trainer.threads,
        "actor_groups": trainer.groups,
        **{name: to_json(getattr(trainer.settings, name)) for name in SPEED_SETTINGS},
    }


def _check_replaceable(path: Path) -> None:
    try:
        if path.exists():
            FORMAT.read(path)
    except Damaged:
        raise SparringError(
            f"{path} exists and is no gate report. Give a new file's path."
        ) from None


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _show_evidence(check: Mapping[str, Any]) -> str:
    figures = {name: value for name, value in check.items() if name != "status"}
    return ", ".join(v if isinstance(v, str) else f"{name} {v:,}" for name, v in figures.items())
