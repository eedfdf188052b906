"""The throughput gate: a short, audited spell of training that says whether a long one is wise."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from envs.errors import SparringError
from envs.paths import expand_home
from envs.stored import Damaged, Format
from evaluation.command import print_table
from training.console import Console
from training.gate_checks import FAILED, PASSED, checks_for, judge
from training.gate_evidence import AuditedTrainer, Evidence, gather_evidence
from training.initial import NETWORK_SETTINGS
from training.machine import usable_cores
from training.plan import make_plan
from training.ppo.interface import TrainingError
from training.runs.atomic import write_json
from training.settings.schema import CommandFlags, Settings
from training.settings.stored import show, to_json
from training.trainer import Trainer

FORMAT = Format("sparring-gate", 1)
#: The settings that a report speaks for. With any other value, the run's speed is unknown.
SPEED_SETTINGS = (
    *("env", *NETWORK_SETTINGS, "stock", "precision", "compile", "workers", "n_envs"),
    *("max_policy_lag", "steps_per_update", "ppo_batch_size", "ppo_minibatch_size", "ppo_epochs"),
)


def run_gate(given: Mapping[str, Any], flags: CommandFlags) -> dict[str, Any]:
    """Writes the report and returns it. No run is started or changed."""
    console = Console(given.get("verbose", Settings.verbose))
    plan = make_plan(given, console)
    path = expand_home(flags.gate_report or plan.folder.path / "gate.json")
    _check_replaceable(path)
    evidence, fault = Evidence(), None
    with AuditedTrainer(plan.settings, plan.progress.stage) as trainer:
        report = {**FORMAT.stamp, "passed": False, "for": _subject(trainer)}
        # An earlier pass must not outlive a gate that crashes.
        write_json(path, report | {"checks": {}})
        console.say(
            f"Warming up for {flags.warmup_duration:g}s, then measuring for "
            f"{flags.benchmark_duration:g}s."
        )
        try:
            gather_evidence(trainer, flags, evidence)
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
        report = FORMAT.read(expand_home(path))
    except Damaged as fault:
        raise SparringError(f"The gate report {fault}. {again}.") from None
    trainer = Trainer(settings)
    checks, subject = _table(report.get("checks")), _table(report.get("for"))
    needed = checks_for(trainer.device.type)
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
