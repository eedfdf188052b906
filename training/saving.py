"""Moves a trainer's state into a run's folder, and back."""

from __future__ import annotations

import contextlib
import functools
import platform
import time
import zipfile
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
from safetensors.torch import save
from torch import Tensor

from envs.errors import SparringError, one_line
from evaluation.arena import Stopped
from evaluation.results import Results
from harnesses.kinds import parse_duration
from training.initial import spaces_as_text
from training.ppo.interface import State, TrainingError
from training.ppo.state import snapshot
from training.run import Run, RunRecord, Topology
from training.runs import atomic, checkpoints
from training.settings.layers import stage_options
from training.stopping import Abandoned
from training.trainer import Trainer

PACKAGES = ("sparring-rl", "torch", "numpy", "gymnasium", "stable-baselines3", "sb3-contrib")
#: A snapshot is renewed after this many times the seconds that it took, so they cost about 1%.
SNAPSHOT_AGE_IN_COSTS = 100


class Checkpoints(contextlib.AbstractContextManager["Checkpoints"]):
    """Saves when due, and on exit. After an error or a stop in mid-update, it saves a snapshot."""

    def __init__(self, run: Run, trainer: Trainer) -> None:
        self._run, self._trainer = run, trainer
        self._saved = run.progress if run.resumed else None
        self._take_snapshot()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if error is None:
            try:
                self._renew_snapshot()
            except SparringError:  # A worker has just died, and its games with it.
                self._save_snapshot()
                raise
            self._save()
        elif isinstance(error, Abandoned | Stopped):
            self._save_snapshot()
            return True
        elif isinstance(error, Exception) and self._progress.steps:
            # The first fault is the one to report, and the last checkpoint is still whole.
            with contextlib.suppress(Exception):
                self._save_snapshot()
        return False

    def save_if_due(self) -> None:
        now, saved, every = self._run.progress, self._saved, self._run.settings.checkpoint_every
        if isinstance(every, int):
            is_due = now.steps // every > (saved.steps if saved else 0) // every
        else:  # The first comes at once, so that a folder that cannot take one fails early.
            is_due = not saved or now.seconds - saved.seconds >= parse_duration(every, "")
        age = now.seconds - self._progress.seconds
        if is_due:
            self._save()
        elif age >= SNAPSHOT_AGE_IN_COSTS * self._cost:
            self._take_snapshot()

    def _take_snapshot(self) -> None:
        """A copy in memory of the run between two updates."""
        start = time.monotonic()
        self._state, self._progress = self._trainer.get_state(), self._run.progress
        self._cost = time.monotonic() - start

    def _renew_snapshot(self) -> None:
        if self._progress != self._run.progress:
            self._take_snapshot()

    def _save(self) -> None:
        run, trainer = self._run, self._trainer
        self._renew_snapshot()
        if self._saved is None or self._saved.steps != run.progress.steps:
            _check_finite(self._state.tensors, run)
            run.metrics.sync()
            # The checkpoint goes last, so that a run which has it needs nothing more.
            write_zip(run, trainer)
            target = run.checkpoints / str(run.progress.steps)
            _write(run, trainer, target, self._state.tensors, model=self._state.meta)
            run.thin(run.settings.n_checkpoints_to_keep)
            self._saved = run.progress
        elif not run.model_zip.exists():
            write_zip(run, trainer)

    def _save_snapshot(self) -> None:
        run, trainer = self._run, self._trainer
        run.progress = self._progress
        trainer.load_weights(self._state.tensors, run.path)
        trainer.model.num_timesteps = run.progress.steps
        run.metrics.cut_after(run.progress.steps)
        self._save()


def restore(run: Run, trainer: Trainer) -> None:
    """Puts the trainer where the run's checkpoint left it."""
    assert run.resumed and run.record
    record, tensors = run.record, run.resumed.read_tensors()
    trainer.load_weights(tensors, run.path)
    trainer.league.start(trainer.model.network)
    upgrades = [
        f"{name} {record.engine[name]} -> {version}"
        for name, version in trainer.spec.engine.items()
        if record.engine.get(name, version) != version
    ]
    if upgrades:
        run.console.warn(
            f"The engine is not the one that this run was trained on: {', '.join(upgrades)}. Its "
            "rules and seeds may differ, so scores from before may not compare. To carry on "
            "exactly, stop and install the earlier one."
        )
    # A saved game names its opponent by its place in the mix.
    new_mix = trainer.league.is_mix and run.has_changed("opponent", "pool_size")
    same_games = record.games == run.games(record.version) and not upgrades and not new_mix
    if not trainer.set_state(State(tensors, record.model), keep_episodes=same_games):
        run.console.say("The games in progress cannot carry on, so fresh ones start.")
    same_device = record.topology.device == trainer.device.type
    is_same = same_device and not run.has_changed("precision", "compile")
    trainer.accelerate(record.acceleration if is_same else None)


def write_model(
    run: Run, trainer: Trainer, target: Path, score: float, games: Results
) -> RunRecord:
    """The weights and the export, without the optimiser and the envs. `games` gave the score."""
    tensors = snapshot(trainer.model.policy.state_dict())
    _check_finite(tensors, run)
    taken = {"score_games": len(games.seeds), "score_opening": games.opening}
    return _write(run, trainer, target, tensors, score=score, **taken)


def write_start(run: Run, trainer: Trainer, name: str) -> None:
    """Keeps the policy that the run begins with, whose own folder may train on or go."""
    if run.start.exists():
        run.console.say(f"The earlier {run.start} is now in {run.move_aside([run.start])}.")
    _write(run, trainer, run.start, snapshot(trainer.model.policy.state_dict()), init_from=name)


def write_zip(run: Run, trainer: Trainer) -> None:
    try:
        with atomic.replacing(run.model_zip) as draft, draft.open("w+b") as file:
            if trainer.model.has_stock_class:
                trainer.model.save(file)
            # With the export inside, the zip can be played without unpickling. SB3 ignores it.
            with zipfile.ZipFile(file, "a") as archive:
                for name, contents in trainer.exporter.files().items():
                    archive.writestr(zipfile.ZipInfo(name), contents)
    # A user's module may not pickle, and Windows cannot replace a file that is open.
    except Exception as error:
        if isinstance(error, OSError) and not isinstance(error, PermissionError):
            raise
        run.console.warn(f"Cannot save model.zip ({one_line(error)}). Checkpoints go on.")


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
        identity=run.identity.carrying_on(run.record.identity if run.record else None),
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
