"""What goes into a checkpoint, and how it comes back."""

from __future__ import annotations

import platform
import time
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save

from envs.errors import one_line
from training.console import Console
from training.initial import spaces_as_text
from training.plan import Plan, games_of, task_of
from training.ppo.interface import Acceleration, State, TrainingError
from training.ppo.state import snapshot
from training.progress import Progress
from training.runs import atomic, checkpoints
from training.runs.folder import Checkpoint
from training.settings.layers import stage_options
from training.settings.stored import store
from training.trainer import Trainer
from training.weights import make_exporter, read_tensors, take_weights

PACKAGES = ("sparring-rl", "torch", "numpy", "gymnasium", "stable-baselines3", "sb3-contrib")


@dataclass(frozen=True)
class Snapshot:
    """A run between two updates, in memory."""

    progress: Progress
    state: State
    #: The seconds that taking it cost.
    cost: float


class Saver:
    def __init__(self, plan: Plan, trainer: Trainer, console: Console) -> None:
        """Puts `trainer` where the plan starts. Nothing is written yet."""
        self._plan, self._trainer, self._console = plan, trainer, console
        self.run_id = str(plan.resumed.record["run_id"]) if plan.resumed else uuid.uuid4().hex
        self.episodes_carry_on = False
        #: A line for each version of the env's engine that differs from the resumed checkpoint's.
        self.engine_changes: list[str] = []
        self._versions = {"python": platform.python_version(), **_package_versions()}
        plan.check_spaces(trainer.spec)
        if plan.resumed:
            self._restore(plan.resumed)
        # Tracing takes seconds, which a save after Ctrl+C does not have.
        self._exporter = make_exporter(trainer)
        if not plan.resumed:
            if plan.initial:
                take_weights(plan.initial, trainer, self._exporter)
            trainer.league.start(trainer.model.network)
            trainer.accelerate()

    def _restore(self, checkpoint: Checkpoint) -> None:
        trainer, record, tensors = self._trainer, checkpoint.record, read_tensors(checkpoint)
        trainer.load_weights(tensors, self._plan.folder.path)
        trainer.league.start(trainer.model.network)
        trainer.league.set_state(tensors, record["model"])
        same_games = record["games"] == games_of(trainer.settings, trainer.stage)
        self.engine_changes = _differences(record.get("engine"), trainer.spec.engine)
        same_games &= not self.engine_changes
        before, now = record["settings"], store(trainer.settings)
        if trainer.league.is_mix:  # A saved game names its opponent by its place in the mix.
            same_games &= all(before.get(name) == now[name] for name in ("opponent", "pool_size"))
        self.episodes_carry_on = trainer.model.set_state(
            State(tensors, record["model"]), keep_episodes=same_games
        )
        same_choice = record["topology"]["device"] == trainer.device.type and all(
            before.get(name) == now[name] for name in ("precision", "compile")
        )
        measured = Acceleration(record["acceleration"]["bf16"], record["acceleration"]["compile"])
        trainer.accelerate(measured if same_choice else None)

    def snapshot(self, progress: Progress) -> Snapshot:
        start = time.monotonic()
        state = self._trainer.model.get_state()
        tensors, meta = self._trainer.league.get_state()
        state = State(state.tensors | tensors, state.meta | meta)
        return Snapshot(progress, state, time.monotonic() - start)

    def write_checkpoint(self, snapshot: Snapshot) -> None:
        """The network must hold the snapshot's weights."""
        folder, tensors = self._plan.folder, snapshot.state.tensors
        _check_finite(tensors, snapshot.progress)
        folder.metrics.sync()
        # The checkpoint goes last, so that a run which has it needs nothing more.
        self.write_zip()
        record = self._record(snapshot.progress) | {"model": snapshot.state.meta}
        self._write(folder.checkpoints / str(snapshot.progress.steps), record, tensors)
        folder.thin(self._plan.settings.n_checkpoints_to_keep)

    def write_best(self, progress: Progress, score: float, games: int) -> dict[str, Any]:
        return self._write_model(self._plan.folder.best, progress, score, games)

    def write_graduate(self, progress: Progress, score: float, games: int) -> Path:
        target = self._plan.folder.graduate(progress.steps)
        self._write_model(target, progress, score, games)
        return target

    def _write_model(
        self, target: Path, progress: Progress, score: float, games: int
    ) -> dict[str, Any]:
        """The weights and the export, without the optimiser and the envs. Returns its record."""
        tensors = snapshot(self._trainer.model.policy.state_dict())
        _check_finite(tensors, progress)
        record = self._record(progress) | {"score": score, "score_games": games}
        self._write(target, record, tensors)
        return record

    def write_zip(self) -> None:
        try:
            with atomic.replacing(self._plan.folder.model_zip) as draft, draft.open("wb") as file:
                self._trainer.model.save(file)
        # A user's module may not pickle, and Windows cannot replace a file that is open.
        except Exception as error:
            if isinstance(error, OSError) and not isinstance(error, PermissionError):
                raise
            self._console.warn(f"Cannot save model.zip ({one_line(error)}). Checkpoints go on.")

    def _write(
        self, target: Path, record: Mapping[str, Any], tensors: dict[str, torch.Tensor]
    ) -> None:
        with checkpoints.writing(target, record) as draft:
            (draft / checkpoints.TENSORS).write_bytes(save(tensors))
            self.export(draft, record["progress"]["stage"])

    def export(self, folder: Path, stage: int) -> None:
        self._exporter.set_options(stage_options(self._plan.settings, stage))
        self._exporter.save(folder)

    def _record(self, progress: Progress) -> dict[str, Any]:
        trainer, settings = self._trainer, self._plan.settings
        return {
            "run_id": self.run_id,
            "progress": asdict(progress),
            "settings": store(settings),
            "spaces": spaces_as_text(trainer.spec),
            "games": games_of(settings, progress.stage),
            "task": task_of(settings, progress),
            "acceleration": asdict(trainer.acceleration),
            "topology": {
                "device": trainer.device.type,
                "threads": trainer.threads,
                "workers": settings.workers,
                "actor_groups": trainer.groups,
            },
            "versions": self._versions,
            "engine": dict(trainer.spec.engine),
        }


def _differences(before: object, now: Mapping[str, str]) -> list[str]:
    known = before if isinstance(before, dict) else {}
    return [
        f"{name} {known[name]} -> {version}"
        for name, version in now.items()
        if known.get(name, version) != version
    ]


def _check_finite(tensors: Mapping[str, torch.Tensor], progress: Progress) -> None:
    for name, tensor in tensors.items():
        if tensor.is_floating_point() and tensor.isnan().any():
            raise TrainingError(
                f"At step {progress.steps:,}, {name} holds NaN, so it was not saved. Lower "
                "policy_lr and critic_lr, and run again."
            )


def _package_versions() -> dict[str, str]:
    versions = {}
    for name in PACKAGES:
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            versions[name] = "not installed"
    return versions
