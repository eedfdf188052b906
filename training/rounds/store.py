"""The learner's folder: `latest/`, three checkpoints, the round being trained on, and the log."""

from __future__ import annotations

import hashlib
import io
import json
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import safetensors.numpy
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from envs import structs
from envs.agents.export_files import (
    ALL_EXPORT_FILES,
    DOCUMENT_FILE,
    MAX_MODEL_BYTES,
    WEIGHTS_FILE,
    upgrade,
)
from envs.arrays import read_array, read_arrays
from envs.errors import SparringError, one_line, whole_number
from envs.stored import Damaged, Format, read_file
from training.rounds.process import Experience, Model
from training.runs import atomic

FORMAT = Format("sparring-rounds", 2)
MANIFEST, OPTIMIZER = "rounds.json", "optimizer.safetensors"
LATEST, PENDING, SET_ASIDE, TENSORBOARD = "latest", "pending.npz", "set_aside", "tensorboard"
CHECKPOINTS = ("checkpoint_1", "checkpoint_2", "checkpoint_3")

#: By file name, which cannot lead out of the folder.
Checksums = dict[Annotated[str, msgspec.Meta(pattern=r"^\w[\w.]*$")], str]


@dataclass(frozen=True)
class Progress:
    rounds: structs.Count
    #: Each round's pass counts as one or the other.
    passes: structs.Count
    dropped_passes: structs.Count


@dataclass(frozen=True)
class Saved:
    model: Model
    progress: Progress
    #: Whether the folder began with random weights.
    from_scratch: bool = False


def write(folder: Path, saved: Saved) -> None:
    """The export is what is read back. The `.npy` files repeat its weights, for other tools."""
    files = {**saved.model.export, OPTIMIZER: safetensors.numpy.save(saved.model.optimizer)}
    shapes = {}
    for name, tensor in read_arrays(files[WEIGHTS_FILE]).items():
        np.save(buffer := io.BytesIO(), tensor)
        files[f"{name}.npy"], shapes[name] = buffer.getvalue(), tensor.shape
    manifest = {**FORMAT.stamp, **asdict(saved.progress), "tensors": shapes}
    manifest |= {"from_scratch": True} if saved.from_scratch else {}
    manifest["sha256"] = {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)}
    with atomic.replacing(folder) as draft:
        draft.mkdir()
        for name, contents in {**files, MANIFEST: json.dumps(manifest).encode()}.items():
            (draft / name).write_bytes(contents)


def read(folder: Path) -> Saved:
    """Raises Damaged unless every file is as it was written."""
    record = FORMAT.read(path := folder / MANIFEST)
    progress = structs.convert(record, Progress, path)
    checksums = structs.convert(record.get("sha256"), Checksums, f"The file list in {path}")
    files = {name: read_file(folder / name, MAX_MODEL_BYTES) for name in checksums}
    for name, contents in files.items():
        if hashlib.sha256(contents).hexdigest() != checksums[name]:
            raise Damaged(f"{folder / name} is cut short, or has changed since it was written")
    try:
        optimizer = safetensors.numpy.load(files[OPTIMIZER])
        if record["version"] == 1:
            weights = {name: read_array(files[f"{name}.npy"]) for name in record["tensors"]}
            files = upgrade(json.loads(files[DOCUMENT_FILE]), weights, str(folder))
        model = Model({name: files[name] for name in ALL_EXPORT_FILES if name in files}, optimizer)
    except SparringError:
        raise  # The files are whole, so a failure to convert them must not set them aside.
    except (LookupError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise Damaged(f"{path} does not match its files ({one_line(error)})") from None
    return Saved(model, progress, record.get("from_scratch") is True)


class Store:
    """The caller holds the folder's lock. Of the weights, it deletes only the oldest checkpoint."""

    def __init__(self, folder: Path, warn: Callable[[str], None]) -> None:
        self.folder, self._warn = folder, warn

    def load(self) -> tuple[Saved, Path] | None:
        """`latest/`, or else the newest sound checkpoint. Damaged ones on the way are set aside."""
        for path in (self.folder / name for name in (LATEST, *CHECKPOINTS)):
            if not path.exists():
                continue
            try:
                return read(path), path
            except Damaged as damage:
                self._warn(f"{damage}, so {path.name} has been moved to {self.set_aside(path)}.")
        return None

    def load_checkpoint(self, number: int) -> tuple[Saved, Path]:
        path = self.folder / CHECKPOINTS[whole_number("rollback", number, 1, len(CHECKPOINTS)) - 1]
        others = [
            name for name in CHECKPOINTS if name != path.name and (self.folder / name).exists()
        ]
        fix = f"Try {' or '.join(others)}." if others else "Leave out the rollback."
        if not path.exists():
            raise SparringError(f"There is no {path} to roll back to. {fix}")
        try:
            return read(path), path
        except Damaged as damage:
            raise SparringError(f"Cannot roll back: {damage}. {fix}") from None

    def save(self, saved: Saved) -> None:
        """Replaces `latest/`, after which no round is pending."""
        write(self.folder / LATEST, saved)
        self.drop_pending()

    def rotate(self, saved: Saved) -> None:
        """Makes it `checkpoint_1`. A crash in here leaves a gap, which the next rotation fills."""
        paths = [self.folder / name for name in CHECKPOINTS]
        with atomic.naming_failures(paths[0]), atomic.scratch(self.folder / "checkpoint") as drafts:
            write(drafts / "new", saved)  # First, so that a full disk costs no older one.
            if all(path.exists() for path in paths):
                atomic.discard(paths[-1])
            gap = next(index for index, path in enumerate(paths) if not path.exists())
            for index in range(gap, 0, -1):
                atomic.move(paths[index - 1], paths[index])
            atomic.move(drafts / "new", paths[0])
            atomic.sync(self.folder)

    def set_aside(self, path: Path) -> Path:
        places = (self.folder / SET_ASIDE / f"{number}_{path.name}" for number in count(1))
        place = next(place for place in places if not place.exists())
        with atomic.naming_failures(place):
            place.parent.mkdir(exist_ok=True)
            atomic.move(path, place)
        return place

    def save_pending(self, number: int, experience: Experience) -> None:
        """Keeps a round until its pass is saved, since the game's GUI stops a bot by killing it."""
        arrays: dict[str, Any] = {"number": number, **vars(experience)}
        for group in ("observations", "figures"):
            arrays |= {f"{group}.{name}": value for name, value in arrays.pop(group).items()}
        with atomic.replacing(self.folder / PENDING) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)

    def load_pending(self, rounds: int) -> Experience | None:
        """The round that the last launch was killed before training on, if after `rounds`."""
        if not (path := self.folder / PENDING).exists():
            return None
        try:
            arrays = read_arrays(read_file(path, MAX_MODEL_BYTES))
            number = arrays.pop("number")
            parts: dict[str, Any] = {"observations": {}, "figures": {}}
            for key, array in arrays.items():
                group, dot, name = key.partition(".")
                (parts[group] if dot else parts)[name or group] = array
            return Experience(**parts) if number > rounds else None
        except (LookupError, TypeError, ValueError) as error:
            self._warn(f"{path} is damaged ({one_line(error)}), so that round is not trained on.")
            return None

    def drop_pending(self) -> None:
        with atomic.naming_failures(self.folder / PENDING):
            (self.folder / PENDING).unlink(missing_ok=True)


class Board:
    """TensorBoard scalars. The usual writers need torch, or never recover from a full disk."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self._path = folder / f"events.out.tfevents.{time.time_ns()}.{os.getpid()}"
        # The second hides what an earlier launch wrote from this step on, as after a rollback.
        self._unwritten = [
            Event(wall_time=time.time(), file_version="brain.Event:2"),
            Event(step=first_step, session_log=SessionLog(status=SessionLog.START)),
        ]

    def write(self, step: int, figures: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in figures.items()]
        event = Event(wall_time=time.time(), step=step, summary=Summary(value=values))
        with atomic.naming_failures(self._path):
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab") as file:
                for each in (*self._unwritten, event):
                    RecordWriter(file).write(each.SerializeToString())
        self._unwritten = []
