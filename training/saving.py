"""Moves a trainer's state into a run's folder, and back."""

from __future__ import annotations

import functools
import platform
import time
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
from safetensors.torch import save
from torch import Tensor

from envs.errors import one_line
from training.console import Console
from training.initial import spaces_as_text
from training.ppo.interface import State, TrainingError
from training.ppo.state import snapshot
from training.progress import Progress
from training.run import Run, RunRecord, Topology
from training.runs import atomic, checkpoints
from training.settings.layers import stage_options
from training.trainer import Trainer

PACKAGES = ("sparring-rl", "torch", "numpy", "gymnasium", "stable-baselines3", "sb3-contrib")


@dataclass(frozen=True)
class Snapshot:
    """A run between two updates, in memory."""

    progress: Progress
    state: State
    #: The seconds that taking it cost.
    cost: float


def take_snapshot(run: Run, trainer: Trainer) -> Snapshot:
    start = time.monotonic()
    return Snapshot(run.progress, trainer.get_state(), time.monotonic() - start)


def restore(run: Run, trainer: Trainer, console: Console) -> None:
    """Puts the trainer where the run's checkpoint left it."""
    assert run.resumed and run.record
    record, tensors = run.record, run.resumed.read_tensors()
    changed = {line.partition(":")[0] for line in run.changes}
    trainer.load_weights(tensors, run.path)
    trainer.league.start(trainer.model.network)
    upgrades = [
        f"{name} {record.engine[name]} -> {version}"
        for name, version in trainer.spec.engine.items()
        if record.engine.get(name, version) != version
    ]
    if upgrades:
        console.warn(
            f"The engine is not the one that this run was trained on: {', '.join(upgrades)}. Its "
            "rules and seeds may differ, so scores from before may not compare. To carry on "
            "exactly, stop and install the earlier one."
        )
    # A saved game names its opponent by its place in the mix.
    new_mix = trainer.league.is_mix and changed & {"opponent", "pool_size"}
    same_games = record.games == run.games(record.version) and not upgrades and not new_mix
    if not trainer.set_state(State(tensors, record.model), keep_episodes=same_games):
        console.say("The games in progress cannot carry on, so fresh ones start.")
    is_same = record.topology.device == trainer.device.type and not changed & {
        "precision",
        "compile",
    }
    trainer.accelerate(record.acceleration if is_same else None)


def write_checkpoint(run: Run, trainer: Trainer, state: State, console: Console) -> None:
    """The network must hold the state's weights."""
    _check_finite(state.tensors, run)
    run.metrics.sync()
    # The checkpoint goes last, so that a run which has it needs nothing more.
    write_zip(run, trainer, console)
    target = run.checkpoints / str(run.progress.steps)
    _write(run, trainer, target, state.tensors, model=state.meta)
    run.thin(run.settings.n_checkpoints_to_keep)


def write_model(run: Run, trainer: Trainer, target: Path, score: float, games: int) -> RunRecord:
    """The weights and the export, without the optimiser and the envs."""
    tensors = snapshot(trainer.model.policy.state_dict())
    _check_finite(tensors, run)
    return _write(run, trainer, target, tensors, score=score, score_games=games)


def write_zip(run: Run, trainer: Trainer, console: Console) -> None:
    try:
        with atomic.replacing(run.model_zip) as draft, draft.open("w+b") as file:
            trainer.model.save(file)
            # With these, it plays without its pickles. SB3 ignores them.
            with zipfile.ZipFile(file, "a") as archive:
                for name, contents in trainer.exporter.files().items():
                    archive.writestr(zipfile.ZipInfo(name), contents)
    # A user's module may not pickle, and Windows cannot replace a file that is open.
    except Exception as error:
        if isinstance(error, OSError) and not isinstance(error, PermissionError):
            raise
        console.warn(f"Cannot save model.zip ({one_line(error)}). Checkpoints go on.")


def write_export(trainer: Trainer, folder: Path, stage: int) -> None:
    trainer.exporter.set_options(stage_options(trainer.settings, stage))
    trainer.exporter.save(folder)


def _write(
    run: Run, trainer: Trainer, target: Path, tensors: dict[str, Tensor], **more: Any
) -> RunRecord:
    record = RunRecord(
        progress=run.progress,
        settings=run.stored,
        spaces=spaces_as_text(trainer.spec),
        run_id=run.id,
        games=run.games(),
        task=run.task(),
        acceleration=trainer.acceleration,
        topology=Topology(
            trainer.device.type, trainer.threads, run.settings.workers, trainer.groups
        ),
        versions=_versions(),
        engine=dict(trainer.spec.engine),
        identity=run.identity.carrying_on(run.record.identity) if run.record else run.identity,
        **more,
    )
    with checkpoints.writing(target, msgspec.to_builtins(record)) as draft:
        (draft / checkpoints.TENSORS).write_bytes(save(tensors))
        write_export(trainer, draft, run.progress.stage)
    return record


def _check_finite(tensors: Mapping[str, Tensor], run: Run) -> None:
    for name, tensor in tensors.items():
        if tensor.is_floating_point() and tensor.isnan().any():
            raise TrainingError(
                f"At step {run.progress.steps:,}, {name} holds NaN, so it was not saved. Lower "
                "policy_lr and critic_lr, and run again."
            )


@functools.cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in PACKAGES:
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            versions[name] = "not installed"
    return versions
