"""A run's folder. Nothing in it is ever deleted, except checkpoints that thinning drops."""

from __future__ import annotations

import contextlib
import itertools
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envs.agents.places import locate_checked
from envs.errors import SparringError
from envs.stored import Damaged, Format, expect
from training.runs import atomic, checkpoints, locking
from training.runs.metrics import MetricsLog

FORMAT = Format("sparring-run", 1)


@dataclass(frozen=True)
class Checkpoint:
    """One whose checksums hold."""

    path: Path
    record: Mapping[str, Any]

    @property
    def steps(self) -> int:
        return int(self.record["progress"]["steps"])

    def holding(self, wanted: Mapping[str, Any]) -> Checkpoint:
        """Itself, if its record has what `envs.stored.expect` is asked for."""
        try:
            expect(self.record, wanted, self.path / checkpoints.MANIFEST)
        except Damaged as fault:
            raise SparringError(f"{fault}. Use another checkpoint, or a new save_dir.") from None
        return self


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.settings = self.path / "settings.json"
        self.metrics = MetricsLog(self.path / "metrics.jsonl")
        self.tensorboard = self.path / "tensorboard"
        self.checkpoints = self.path / "checkpoints"
        self.best = self.path / "best"
        self.graduates = self.path / "graduates"
        self.model_zip = self.path / "model.zip"
        self.set_aside = self.path / "set_aside"
        self._lock = self.path / locking.LOCK

    def graduate(self, steps: int) -> Path:
        return self.graduates / str(steps)

    def holds_run(self) -> bool:
        return self.settings.exists() or bool(self.kept_steps())

    def check_usable(self) -> None:
        """Raises if another trainer is here, or if a run would overwrite files of others."""
        nearest = next(each for each in (self.path, *self.path.absolute().parents) if each.exists())
        if not nearest.is_dir():
            raise SparringError(f"{nearest} is a file, so it cannot hold a run. Change save_dir.")
        if self._lock.exists():
            with locking.acquire(self.path, "trainer", "save_dir"):
                pass
        if any(
            (self.checkpoints / str(n) / checkpoints.MANIFEST).exists() for n in self.kept_steps()
        ):
            return
        with contextlib.suppress(Damaged):
            FORMAT.read(self.settings)
            return
        for taken in (
            self.settings,
            self.checkpoints,
            self.best,
            self.model_zip,
            self.metrics.path,
        ):
            if taken.exists():
                raise SparringError(
                    f"{self.path} holds {taken.name}, but no run of ours. Use a new save_dir."
                )

    def check_free_for_saving(self, target: Path) -> None:
        """A saved folder may replace an earlier one, and nothing else."""
        own = (self.checkpoints, self.best, self.graduates, self.tensorboard, self.set_aside)
        if any(target.is_relative_to(each.resolve()) for each in own):
            raise SparringError(f"{target} is the run's own to manage. Save under another name.")
        if not target.exists() or (target.is_dir() and not any(target.iterdir())):
            return
        with contextlib.suppress(Damaged):
            files = checkpoints.verify(target)["files"]
            if {each.name for each in target.iterdir()} == {*files, checkpoints.MANIFEST}:
                return
        raise SparringError(
            f"{target} holds other files, which saving would delete. Use a new path."
        )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Makes this process the folder's one writer."""
        with locking.locked(self.path, "trainer", "save_dir"):
            atomic.repair(self.checkpoints)
            yield

    def read_settings(self) -> dict[str, Any]:
        record = FORMAT.read(self.settings)
        return {key: value for key, value in record.items() if key not in ("format", "version")}

    def write_settings(self, stored: Mapping[str, Any]) -> None:
        atomic.write_json(self.settings, {**FORMAT.stamp, **stored})

    def kept_steps(self) -> list[int]:
        names = (each.name for each in self.checkpoints.glob("*") if each.is_dir())
        return sorted(int(name) for name in names if re.fullmatch(r"0|[1-9][0-9]*", name))

    def find_checkpoint(
        self, warn: Callable[[str], None], steps: int | None = None
    ) -> Checkpoint | None:
        """The one at `steps`, or else the newest that is whole. None if the run has none yet."""
        kept = self.kept_steps()
        if steps is not None and steps not in kept:
            listed = f"It has {', '.join(map(str, kept))}" if kept else "It has none"
            raise SparringError(f"{self.path} has no checkpoint at {steps} steps. {listed}.")
        faults = []
        for candidate in reversed(kept) if steps is None else [steps]:
            path = self.checkpoints / str(candidate)
            try:
                found = Checkpoint(path, checkpoints.verify(path))
            except Damaged as fault:
                faults.append(fault)
                continue
            for each in faults:
                warn(f"A checkpoint is damaged: {each}. Falling back to {path}.")
            return found
        if faults:
            which = "Every checkpoint" if steps is None else "That checkpoint"
            raise SparringError(
                f"{which} is damaged: {faults[0]}. Restore it from a copy, or start a new "
                "save_dir with init_from set to a folder that is whole."
            )
        return None

    def rewind(self, steps: int | None) -> Path | None:
        """Makes `steps` the run's end, or with None empties it. Returns where the rest went."""
        later = [n for n in self.kept_steps() if steps is None or n > steps]
        # Newest first, so that a crash half way leaves a run that merely went back less far.
        moving = [self.checkpoints / str(n) for n in reversed(later)]
        if moving or steps is None:
            outdated = (self.best, self.model_zip) if steps is None else (self.model_zip,)
            moving = [*(each for each in outdated if each.exists()), *moving]
        aside = self._move_aside(moving) if moving else None
        self.metrics.cut_after(steps or 0)
        return aside

    def _move_aside(self, paths: Sequence[Path]) -> Path:
        places = (self.set_aside / str(number) for number in itertools.count(1))
        aside = next(place for place in places if not place.exists())
        with atomic.naming_failures(aside):
            aside.mkdir(parents=True)
            if self.metrics.path.exists():
                shutil.copy(self.metrics.path, aside)
            for path in paths:
                atomic.move(path, aside / path.name)
        return aside

    def thin(self, most: int) -> None:
        steps = self.kept_steps()
        for dropped in set(steps) - set(checkpoints.thin(steps, most)):
            atomic.discard(self.checkpoints / str(dropped))


def find_saved(path: str | Path, warn: Callable[[str], None]) -> Checkpoint:
    """The checkpoint that `path` means: itself, or a run's best or else its newest."""
    run = RunFolder(locate_checked(path))
    try:
        if (run.path / checkpoints.MANIFEST).exists():
            return Checkpoint(run.path, checkpoints.verify(run.path))
    except Damaged as fault:
        raise SparringError(f"{path} is damaged: {fault}. Use another checkpoint.") from None
    if run.best.exists():
        try:
            return Checkpoint(run.best, checkpoints.verify(run.best))
        except Damaged as fault:
            warn(f"The best model is damaged: {fault}. Falling back to the newest checkpoint.")
    if found := run.find_checkpoint(warn):
        return found
    fault_text = "holds no checkpoint" if run.path.exists() else "does not exist"
    raise SparringError(f"{path} {fault_text}. Give a run, a checkpoint or a saved folder.")
