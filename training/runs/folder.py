"""A run's folder. Nothing in it is ever deleted, except checkpoints that thinning drops."""

from __future__ import annotations

import contextlib
import itertools
import json
import math
import shutil
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from envs.agents.places import locate_checked
from envs.errors import SparringError
from envs.stored import Damaged, read_file
from evaluation.curves import METRICS_LINE, read_metrics
from evaluation.runs import METRICS, RUN_FORMAT, SETTINGS, START, numbered_folders
from training.runs import atomic, checkpoints, locking

if TYPE_CHECKING:
    from torch import Tensor

T = TypeVar("T")
FORMAT = RUN_FORMAT
MAX_ZIP_DATA_BYTES = 1 << 30


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint whose checksums have been verified."""

    path: Path
    record: Mapping[str, Any]

    @property
    def steps(self) -> int:
        return int(self.record["progress"]["steps"])

    def as_record(self, kind: type[T]) -> T:
        """Validates the record's fields, which its checksum does not vouch for."""
        try:
            return msgspec.convert(self.record, kind)
        except msgspec.ValidationError as error:
            raise self.refusal(error) from None

    def read_tensors(self) -> dict[str, Tensor]:
        from safetensors import SafetensorError
        from safetensors.torch import load

        if checkpoints.TENSORS not in self.record["files"]:
            raise self.refusal(f"it lists no {checkpoints.TENSORS}")
        try:
            return load(read_file(self.path / checkpoints.TENSORS, checkpoints.MAX_TENSOR_BYTES))
        except Damaged as fault:
            raise self.refusal(fault) from None
        # The library looks a type's name up in a table, which lacks some that the format has.
        except (SafetensorError, KeyError) as error:
            raise self.refusal(f"its {checkpoints.TENSORS} is not safetensors ({error})") from None

    def refusal(self, cause: object) -> SparringError:
        return SparringError(
            f"{self.path} is not valid: {cause}. Use another checkpoint, or a new save_dir."
        )


class MetricsLog:
    """A line for each update, with no gap and no repeat however often a run resumes."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, row: Mapping[str, Any]) -> None:
        """A value that JSON cannot hold, such as NaN, is written as null."""
        cells = {key: value if math.isfinite(value) else None for key, value in row.items()}
        line = json.dumps({"steps": row["steps"]} | cells) + "\n"
        with atomic.naming_failures(self.path), self.path.open("ab") as file:
            file.write(line.encode())

    def read(self) -> list[dict[str, Any]]:
        return read_metrics(self.path)

    def sync(self) -> None:
        """Call before a checkpoint, which must never be ahead of the log."""
        with atomic.naming_failures(self.path):
            self.path.touch()
            atomic.sync(self.path)

    def cut_after(self, steps: int) -> None:
        """Drops the updates that a resumed run will make again, and any half-written line."""
        if not self.path.exists():
            return
        with self.path.open("r+b") as file:
            end = 0
            for line in file:
                match = METRICS_LINE.fullmatch(line)
                if not line.endswith(b"\n") or (match and int(match[1]) > steps):
                    break
                end += len(line)
            file.truncate(end)


class _ZipData(msgspec.Struct):
    num_timesteps: int
    #: Stock's own epochs. The run's zip has had none.
    n_updates: int = msgspec.field(name="_n_updates")


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.settings_file = self.path / SETTINGS
        self.metrics = MetricsLog(self.path / METRICS)
        self.tensorboard = self.path / "tensorboard"
        self.checkpoints = self.path / "checkpoints"
        self.best = self.path / "best"
        self.start = self.path / START
        self.graduates = self.path / "graduates"
        self.model_zip = self.path / "model.zip"
        self.set_aside = self.path / "set_aside"

    def graduate(self, steps: int) -> Path:
        return self.graduates / str(steps)

    def holds_run(self) -> bool:
        return self.settings_file.exists() or bool(self.kept_steps())

    def is_locked(self) -> bool:
        return locking.is_locked(self.path)

    def check_usable(self) -> None:
        """Raises if another trainer is here, or if a run would overwrite files of others."""
        locking.check_not_a_file(self.path, "save_dir")
        if self.is_locked():
            raise locking.in_use(self.path, "trainer", "save_dir")
        if any(
            (self.checkpoints / str(n) / checkpoints.MANIFEST).exists() for n in self.kept_steps()
        ):
            return
        with contextlib.suppress(Damaged):
            FORMAT.read(self.settings_file)
            return
        own = (self.checkpoints, self.best, self.graduates, self.model_zip, self.metrics.path)
        for taken in (self.settings_file, *own):
            if taken.exists():
                raise SparringError(
                    f"{self.path} holds {taken.name}, but no run of ours. Use a new save_dir."
                )

    def copy_newest_to(self, target: Path, warn: Callable[[str], None]) -> Path:
        """It may replace an earlier save of this run, and nothing else."""
        if (newest := self.find_checkpoint(warn)) is None:
            raise SparringError(f"{self.path} has no checkpoint to save yet. Call learn first.")
        own = (self.checkpoints, self.best, self.graduates, self.tensorboard, self.set_aside)
        if any(target.is_relative_to(each.resolve()) for each in own):
            raise SparringError(f"{target} is the run's own to manage. Save under another name.")
        is_free = not target.exists() or (target.is_dir() and not any(target.iterdir()))
        if not (is_free or _is_save_of(newest.record["run_id"], target)):
            raise SparringError(
                f"{target} holds another model or other files, which saving would delete. Use a "
                "new path."
            )
        record = {key: value for key, value in newest.record.items() if key != "files"}
        with checkpoints.writing(target, record) as draft:
            for name in newest.record["files"]:
                shutil.copyfile(newest.path / name, draft / name)
        return target

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Makes this process the folder's one writer."""
        with locking.locked(self.path, "trainer", "save_dir"):
            atomic.repair(self.checkpoints)
            yield

    def read_settings(self) -> dict[str, Any]:
        record = FORMAT.read(self.settings_file)
        return {key: value for key, value in record.items() if key not in ("format", "version")}

    def write_settings(self, stored: Mapping[str, Any]) -> None:
        atomic.write_json(self.settings_file, {**FORMAT.stamp, **stored})

    def kept_steps(self) -> list[int]:
        return [int(each.name) for each in numbered_folders(self.checkpoints)]

    def started_from(self) -> str | None:
        """The name of the policy in `start/`, if the run began with one and it is whole."""
        with contextlib.suppress(Damaged):
            return str(checkpoints.verify(self.start).get("init_from") or "") or None
        return None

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
        if (moving or not self._zip_is_at(steps)) and self.model_zip.exists():
            moving.insert(0, self.model_zip)
        if steps is None and self.best.exists():
            moving.insert(0, self.best)
        if steps is None and self.started_from():
            moving.insert(0, self.start)
        aside = self.move_aside(moving, copies=[self.metrics.path]) if moving else None
        self.metrics.cut_after(steps or 0)
        return aside

    def move_aside(self, paths: Sequence[Path], copies: Sequence[Path] = ()) -> Path:
        """Returns the new folder in `set_aside/` that has them."""
        places = (self.set_aside / str(number) for number in itertools.count(1))
        aside = next(place for place in places if not place.exists())
        with atomic.naming_failures(aside):
            aside.mkdir(parents=True)
            for path in filter(Path.exists, copies):
                shutil.copy(path, aside)
            for path in paths:
                atomic.move(path, aside / path.name)
        return aside

    def _zip_is_at(self, steps: int | None) -> bool:
        """Whether `model.zip` is the run's own, and not one that stock has trained further."""
        try:
            with zipfile.ZipFile(self.model_zip) as archive:
                if "data" not in archive.namelist():  # Stock has no class for its policy.
                    return steps is not None and bool(archive.namelist())
                with archive.open("data") as file:
                    data = msgspec.json.decode(file.read(MAX_ZIP_DATA_BYTES), type=_ZipData)
        except Exception:  # A damaged archive can raise almost anything.
            return False
        return steps is not None and data.num_timesteps <= steps and not data.n_updates

    def thin(self, most: int) -> None:
        steps = self.kept_steps()
        for dropped in set(steps) - set(checkpoints.thin(steps, most)):
            atomic.discard(self.checkpoints / str(dropped))


def _is_save_of(run_id: str, folder: Path) -> bool:
    try:
        record, parent = checkpoints.verify(folder), folder.parent
    except Damaged:
        return False
    # A copy of the run has the same id, and its checkpoints have the same files as a save.
    is_kept = parent.name == "checkpoints" and RunFolder(parent.parent).holds_run()
    if is_kept or parent.parent.name == "set_aside" or "model" not in record:
        return False
    files = {each.name for each in folder.iterdir()}
    return record.get("run_id") == run_id and files == {*record["files"], checkpoints.MANIFEST}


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
