"""The throughput gate: a short, audited training that says whether a long one is worth starting."""

from __future__ import annotations

import math
import subprocess
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import msgspec
import numpy as np
import torch

from envs import structs
from envs.batch import Batch, Wrapper
from envs.errors import SparringError, one_line
from envs.masks import is_legal
from envs.options import show
from envs.stored import MB, Damaged, Format
from evaluation.display import print_table
from evaluation.progress import progress_bar
from harnesses.kinds import expand_home
from training.clock import Clock
from training.console import Console
from training.initial import NETWORK_SETTINGS
from training.machine import usable_cores
from training.networks.settings import NetworkSettings
from training.ppo.interface import Collected, TrainingError, Updated
from training.run import Run
from training.runs.atomic import write_json
from training.settings.schema import ALPHAZERO, CommandFlags, Settings
from training.settings.stored import to_json
from training.trainer import Trainer

FORMAT = Format("sparring-gate", 1)
#: A report holds only for a run with the same values of these.
SPEED_SETTINGS = (
    *("env", *NETWORK_SETTINGS, "stock", "precision", "compile", "workers", "n_envs"),
    *("max_policy_lag", "steps_per_update", "ppo_batch_size", "ppo_minibatch_size", "ppo_epochs"),
)
CHECKS = ("speed", "accounting", "legality", "lag", "finite_losses", "memory", "temperature")
PASSED, FAILED, NOT_RUN = "passed", "failed", "not run"
MIN_UPDATES = 2
#: Memory may grow by this share over the second half of the benchmark, and fill this share.
MAX_MEMORY_GROWTH, MAX_MEMORY_USED = 0.05, 0.95
SECONDS_BETWEEN_TEMPERATURES, SENSOR_TIMEOUT_SECONDS = 1, 10


class Report(msgspec.Struct):
    passed: bool
    checks: dict[str, dict[str, Any]]
    subject: dict[str, Any] = msgspec.field(name="for")


def run_gate(given: Mapping[str, Any], flags: CommandFlags) -> dict[str, Any]:
    """Writes the report and returns it. No run is started or changed."""
    console = Console(given.get("verbose", Settings.verbose))
    run = Run.open(given, console)
    path = expand_home(flags.gate_report or run.path / "gate.json")
    try:
        if path.exists():
            FORMAT.read(path)
    except Damaged:
        raise SparringError(f"{path} exists and is no gate report. Give a new path.") from None
    fault = None
    with AuditedTrainer(run.settings, run.progress.stage) as trainer:
        report = {**FORMAT.stamp, "passed": False, "for": _subject(trainer)}
        # An earlier pass must not outlive a gate that crashes.
        write_json(path, report | {"checks": {}})
        console.say(
            f"Warming up for {flags.warmup_duration:g}s, then measuring for "
            f"{flags.benchmark_duration:g}s."
        )
        try:
            trainer.measure(flags)
        except SparringError as error:
            fault = str(error)
            console.warn(fault)
    checks = judge(trainer.seen, run.settings, flags, trainer.device.type)
    passed = fault is None and all(check["status"] == PASSED for check in checks.values())
    report |= {"passed": passed, "fault": fault, "checks": checks}
    write_json(path, report)
    rows = [(name, check["status"], _show_figures(check)) for name, check in checks.items()]
    print_table(f"The gate {PASSED if passed else FAILED}", ("check", "status", "evidence"), rows)
    console.say(f"The report is {path}.")
    return report | {"report": str(path)}


def require_gate(path: str, settings: Settings) -> None:
    """Raises unless `path` is a passed report for these settings on this kind of machine."""
    again = "Run --throughput-gate with this run's settings"
    try:
        report = structs.read(expand_home(path), FORMAT, Report)
    except Damaged as fault:
        raise SparringError(f"The gate report {fault}. {again}.") from None
    trainer = Trainer(settings)
    held = {name for name, check in report.checks.items() if check.get("status") == PASSED}
    missed = [name for name in _checks_for(trainer.device.type) if name not in held]
    if missed or not report.passed:
        on = f" on {', '.join(missed)}" if missed else ""
        raise SparringError(f"The gate report {path} is not a pass{on}. {again} until it is.")
    subject = asdict(NetworkSettings()) | report.subject  # It may be older than a setting.
    for name, now in _subject(trainer).items():
        if (was := subject.get(name)) != now:
            raise SparringError(
                f"The gate report {path} is for {name}={show(was)}, but this run has {show(now)}. "
                f"{again}."
            )


def _subject(trainer: Trainer) -> dict[str, Any]:
    device, settings = trainer.device, trainer.settings
    return {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "cores": usable_cores(),
        "threads": trainer.threads,
        "actor_groups": trainer.groups,
        **{name: to_json(getattr(settings, name), FORMAT.version) for name in SPEED_SETTINGS},
        "simulations": settings.simulations if settings.algorithm == ALPHAZERO else None,
    }


def _show_figures(check: Mapping[str, Any]) -> str:
    figures = {name: value for name, value in check.items() if name != "status"}
    return ", ".join(v if isinstance(v, str) else f"{name} {v:,}" for name, v in figures.items())


@dataclass
class Evidence:
    # Counted after the warm-up.
    seconds: float = 0.0
    updates: int = 0
    #: Decisions as the trainer reported them, and as the envs saw them.
    reported: int = 0
    played: int = 0
    #: Samples that the updates reported, and decisions in the rollouts that they were given.
    optimized: int = 0
    due: int = 0
    #: For the host and any GPU: (bytes in use, bytes that there are) after each update.
    memory: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    temperatures: list[float] = field(default_factory=list)
    sensor_fault: str | None = None
    # Faults, which count in the warm-up too.
    illegal: int = 0
    env_failures: int = 0
    lag: int = 0
    not_finite: int = 0


def judge(
    seen: Evidence, settings: Settings, flags: CommandFlags, device: str
) -> dict[str, dict[str, Any]]:
    """Each check's status and figures. One that has no evidence either way is not a pass."""
    rate, needed = seen.played / (seen.seconds or math.inf), flags.throughput_gate or math.inf
    due, allowed_lag = seen.due * settings.ppo_epochs, settings.max_policy_lag
    counts = {"played": seen.played, "reported": seen.reported, "optimized": seen.optimized}
    too_short = seen.updates < MIN_UPDATES and f"fewer than {MIN_UPDATES} updates were measured"

    def verdict(held: bool, unknown: str | bool | None = None, **figures: Any) -> dict[str, Any]:
        if reason := unknown or (held and too_short):
            return {"status": NOT_RUN, "reason": reason}
        return {"status": PASSED if held else FAILED, **figures}

    fits, megabytes = _judge_memory(seen.memory)
    hottest = max(seen.temperatures, default=math.inf)
    checks = {
        "speed": verdict(rate >= needed, too_short, steps_per_s=round(rate), needed=needed),
        "accounting": verdict(
            seen.played == seen.reported and seen.optimized == due, too_short, **counts, due=due
        ),
        "legality": verdict(
            not (seen.illegal or seen.env_failures),
            audited=seen.played,
            illegal=seen.illegal,
            env_failures=seen.env_failures,
        ),
        "lag": verdict(seen.lag <= allowed_lag, most=seen.lag, allowed=allowed_lag),
        "finite_losses": verdict(
            not seen.not_finite, updates=seen.updates, not_finite=seen.not_finite
        ),
        "memory": verdict(fits, not seen.memory and "memory was not measured", **megabytes),
        "temperature": verdict(
            hottest <= flags.max_temperature,
            seen.sensor_fault or (not seen.temperatures and "no temperature was read"),
            celsius=hottest,
            allowed=flags.max_temperature,
        ),
    }
    return {name: checks[name] for name in _checks_for(device)}


def _checks_for(device: str) -> list[str]:
    return [name for name in CHECKS if (name, device) != ("temperature", "cpu")]


def _judge_memory(memory: Mapping[str, list[tuple[int, int]]]) -> tuple[bool, dict[str, int]]:
    fits, figures = True, {}
    for place, readings in memory.items():
        used = [each for each, _ in readings]
        peak, halfway = max(used), max(used[: (len(used) + 1) // 2])
        fits &= peak <= min(halfway * (1 + MAX_MEMORY_GROWTH), readings[-1][1] * MAX_MEMORY_USED)
        figures[f"{place}_peak_mb"] = peak // MB
        figures[f"{place}_growth_mb"] = (peak - halfway) // MB
    return fits, figures


class AuditedTrainer(Trainer):
    """Watches the envs and the weights, so that no check relies only on the trainer's counters."""

    def __init__(self, settings: Settings, stage: int) -> None:
        super().__init__(settings, stage)
        self.seen = Evidence()
        self._audited = self.algorithm
        self.algorithm = replace(self.algorithm, collect=self._collect, update=self._update)
        #: The weights that each update began with.
        self._history: list[list[float]] = []
        #: For each rollout that waits for its update: the weights that played it, and its size.
        self._waiting: list[tuple[list[float], int]] = []

    def open_batch(self, *args: Any, **kwargs: Any) -> Batch:
        return _AuditedBatch(super().open_batch(*args, **kwargs), self.seen)

    def measure(self, flags: CommandFlags) -> None:
        seen = self.seen
        self.accelerate()
        self._train(flags.warmup_duration, 1, "Warming up")
        seen.updates = seen.reported = seen.played = seen.optimized = seen.due = 0
        seen.memory.clear()
        with ThreadPoolExecutor(1) as thread:
            thread.submit(read_temperatures, self.device, seen, done := threading.Event())
            try:
                self._train(flags.benchmark_duration, MIN_UPDATES, "Measuring")
            finally:
                done.set()

    def _train(self, seconds: float, min_updates: int, label: str) -> None:
        seen, wanted = self.seen, self.settings.verbose > 0
        seen.seconds = 0.0
        with Clock() as clock, progress_bar(None, wanted, label=label, unit="steps") as advance:
            while seen.seconds < seconds or seen.updates < min_updates:
                advance(self.iterate()[0].decisions)
                for place, reading in self.memory().items():
                    seen.memory.setdefault(place, []).append(reading)
                seen.seconds = clock.seconds()

    def _collect(self, model: Any, *args: Any) -> Collected:
        acting = _weight_sums(model.actor.network)
        collected = self._audited.collect(model, *args)
        self.seen.reported += collected.decisions
        self.seen.env_failures += len(collected.failures)
        self._waiting.append((acting, collected.decisions))
        return collected

    def _update(self, model: Any, *args: Any) -> Updated | None:
        seen, (acting, decisions) = self.seen, self._waiting.pop(0)
        self._history.append(_weight_sums(model.network))
        ages = (age for age, weights in enumerate(reversed(self._history)) if weights == acting)
        seen.lag = max(seen.lag, next(ages, len(self._history)))
        try:
            updated = self._audited.update(model, *args)
        except TrainingError as error:
            # An update refuses a loss or a gradient that is not finite, and so never reports one.
            seen.not_finite += not is_out_of_memory(error)
            raise
        figures = [*(vars(updated).values() if updated else ()), *_weight_sums(model.network)]
        seen.not_finite += not all(map(math.isfinite, figures))
        seen.updates += 1
        seen.due += decisions
        seen.optimized += updated.samples if updated else 0
        return updated


def is_out_of_memory(error: TrainingError) -> bool:
    return "out of memory" in str(error)


def _weight_sums(network: torch.nn.Module) -> list[float]:
    """Enough to tell one update's weights from another's."""
    return torch.stack([each.detach().float().sum() for each in network.parameters()]).tolist()


class _AuditedBatch(Wrapper):
    """Counts the decisions that reach `inner`, and checks each against its mask."""

    _counting = threading.Lock()  # Groups of envs may step on several threads.

    def __init__(self, inner: Batch, seen: Evidence) -> None:
        super().__init__(inner)
        self._seen = seen

    def reset(self, where: Any = None, seeds: Any = None, options: Any = None) -> None:
        self.inner.reset(where, seeds, options)

    def step(self, actions: np.ndarray, where: np.ndarray | None = None) -> None:
        acting = self.buffers.acting[:, 0] & (True if where is None else where)
        legal = is_legal(self.spec, self.buffers.masks[:, 0], actions.reshape(self.slots, -1))
        with self._counting:
            self._seen.played += int(np.count_nonzero(acting))
            self._seen.illegal += int(np.count_nonzero(acting & ~legal))
        self.inner.step(actions, where)

    def use_buffers(self, buffers: Any) -> None:
        self.inner.use_buffers(buffers)
        self.buffers = buffers


def read_temperatures(device: torch.device, seen: Evidence, done: threading.Event) -> None:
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
