"""The learner's folder: `latest/`, three checkpoints, and whatever has been set aside."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from envs.agents.export_files import (
    DOCUMENT_FILE,
    EXPORT_FILES,
    MAX_MODEL_BYTES,
    MODEL_FILE,
    upgrade,
)
from envs.arrays import read_array
from envs.errors import SparringError, one_line, whole_number
from envs.stored import Damaged, Format, read_file
from training.rounds.jobs import Model
from training.runs import atomic

FORMAT = Format("sparring-rounds", 1)
MANIFEST, OPTIMIZER = "rounds.json", "optimizer.safetensors"
LATEST, SET_ASIDE, TENSORBOARD = "latest", "set_aside", "tensorboard"
CHECKPOINTS = ("checkpoint_1", "checkpoint_2", "checkpoint_3")
TENSOR_NAME = re.compile(r"\w[\w.]*")


@dataclass(frozen=True)
class Progress:
    rounds: int = 0
    #: Each round's pass is one or the other, once it is settled.
    passes: int = 0
    dropped_passes: int = 0


@dataclass(frozen=True)
class Saved:
    model: Model
    progress: Progress


def write(folder: Path, saved: Saved) -> None:
    files = {OPTIMIZER: safetensors.numpy.save(saved.model.optimizer), **saved.model.export}
    manifest = {**FORMAT.stamp, **asdict(saved.progress), "tensors": {}}
    manifest["sha256"] = {name: _checksum(contents) for name, contents in files.items()}
    files |= {MANIFEST: json.dumps(manifest).encode()}
    with atomic.replacing(folder) as draft:
        draft.mkdir()
        for name, contents in files.items():
            (draft / name).write_bytes(contents)


def read(folder: Path) -> Saved:
    """Raises Damaged unless every file is as it was written."""
    manifest = FORMAT.read(folder / MANIFEST)
    try:
        counts = (whole_number(each.name, manifest[each.name], 0) for each in fields(Progress))
        progress = Progress(*counts)
        tensors = {name: _tensor(folder, name, manifest) for name in manifest["tensors"]}
        optimizer = safetensors.numpy.load(_checked(folder / OPTIMIZER, manifest))
        document = json.loads(_checked(folder / DOCUMENT_FILE, manifest))
        if MODEL_FILE in manifest["sha256"]:
            export = {name: _checked(folder / name, manifest) for name in EXPORT_FILES}
        else:
            export = upgrade(document, tensors, str(folder))
        return Saved(Model(export, optimizer), progress)
    except Damaged:
        raise
    except (
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
        safetensors.SafetensorError,
    ) as error:
        raise Damaged(f"{folder / MANIFEST} does not add up ({one_line(error)})") from None


def _tensor(folder: Path, name: str, manifest: dict[str, Any]) -> np.ndarray:
    if not TENSOR_NAME.fullmatch(name):
        raise ValueError(f"{name!r} is no tensor's name")
    path, wanted = folder / f"{name}.npy", manifest["tensors"][name]
    try:
        return read_array(_checked(path, manifest))
    except Damaged:
        if not path.is_file():
            raise
        try:
            found = list(np.load(path, mmap_mode="r", allow_pickle=False).shape)
        except Exception:  # NumPy has many ways to refuse a header.
            raise Damaged(f"{path} is cut short, or is no .npy file") from None
        if found != wanted:
            raise Damaged(f"{path} has shape {found}, but the network needs {wanted}") from None
        raise


def _checked(path: Path, manifest: dict[str, Any]) -> bytes:
    contents = read_file(path, MAX_MODEL_BYTES)
    if _checksum(contents) != manifest["sha256"][path.name]:
        raise Damaged(f"{path} has changed since it was written")
    return contents


def _checksum(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


class Store:
    """The caller holds the folder's lock. Nothing is deleted but the oldest checkpoint."""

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

    def checkpoint(self, number: int) -> tuple[Saved, Path]:
        path = self.folder / CHECKPOINTS[whole_number("rollback", number, 1, len(CHECKPOINTS)) - 1]
        others = [
            name for name in CHECKPOINTS if name != path.name and (self.folder / name).exists()
        ]
        way_out = f"Try {' or '.join(others)}." if others else "Leave out the rollback."
        if not path.exists():
            raise SparringError(f"There is no {path} to roll back to. {way_out}")
        try:
            return read(path), path
        except Damaged as damage:
            raise SparringError(f"Cannot roll back: {damage}. {way_out}") from None

    def save(self, saved: Saved) -> None:
        write(self.folder / LATEST, saved)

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
