"""Atomic writes: after a crash, a power cut or a full disk, each is whole or absent."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

UNFINISHED, REPLACED = ".unfinished", ".replaced"
#: From Linux's fcntl.h and fs.h.
AT_FDCWD, RENAME_EXCHANGE = -100, 2
#: Windows will not move or delete what a reader or a virus scanner has open, even for a moment.
PATIENCE_SECONDS, RETRY_SECONDS = (10.0 if sys.platform == "win32" else 0.0), 0.02


@contextlib.contextmanager
def naming_failures(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            error.errno,
            f"Cannot write {target}: {error.strerror or error}. What was saved before is whole. "
            "Free some space or check the folder, and run again.",
        ) from error


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a path at which to write a file or folder, which then takes `target`'s place."""
    draft, old = _beside(target, UNFINISHED), _beside(target, REPLACED)
    with naming_failures(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        _repair(target)
        try:
            yield draft
            for file in draft.iterdir() if draft.is_dir() else ():
                sync(file)
            sync(draft)
            is_swap = draft.is_dir() and target.exists()
            if not (is_swap and _exchange(draft, target)):
                if is_swap:  # `repair` undoes a crash between these two renames.
                    move(target, old)
                move(draft, target)
            sync(target.parent)
        finally:
            _repair(target)


@contextlib.contextmanager
def scratch(name: Path) -> Iterator[Path]:
    """An empty folder for a while, which `repair` removes if a crash leaves it behind."""
    folder = _beside(name, UNFINISHED)
    try:
        with naming_failures(folder):
            folder.mkdir(exist_ok=True)
        yield folder
    finally:
        _remove(folder)


def write_json(target: Path, value: Any) -> None:
    with replacing(target) as draft:
        draft.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")


def move(source: Path, target: Path) -> None:
    """Renames a file or folder, over any file that is in the way."""
    _retrying(lambda: source.replace(target))


def discard(folder: Path) -> None:
    """Deletes a folder without its ever being seen half deleted."""
    hidden = _beside(folder, UNFINISHED)
    _remove(hidden)
    move(folder, hidden)
    _remove(hidden)


def repair(folder: Path) -> None:
    """Clears up after every write in `folder` that a crash cut short."""
    for suffix in (UNFINISHED, REPLACED):
        for leftover in list(folder.glob(f".*{suffix}")):
            _repair(folder / leftover.name[1:].removesuffix(suffix))


def standing(target: Path) -> Path:
    """Where to read a folder, which has another name if a crash interrupted its replacement."""
    old = _beside(target, REPLACED)
    return old if old.exists() and not target.exists() else target


def sync(path: Path) -> None:
    if os.name == "nt" and path.is_dir():
        return  # Windows cannot open a folder, and journals its renames.
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # There, fsync leaves the data in the drive's cache.
            import fcntl

            with contextlib.suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    except OSError:
        if not path.is_dir():  # Some network file systems sync files only.
            raise
    finally:
        os.close(descriptor)


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two folders in one step, which only Linux can, and not on every file system."""
    call = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    return bool(
        call and call(AT_FDCWD, bytes(first), AT_FDCWD, bytes(second), RENAME_EXCHANGE) == 0
    )


def _retrying(change: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            change()
            return
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(RETRY_SECONDS)


def _beside(target: Path, suffix: str) -> Path:
    return target.with_name(f".{target.name}{suffix}")


def _repair(target: Path) -> None:
    old = _beside(target, REPLACED)
    if old.exists() and not target.exists():
        move(old, target)
    _remove(old)
    _remove(_beside(target, UNFINISHED))


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        _retrying(lambda: shutil.rmtree(path))
    else:
        _retrying(lambda: path.unlink(missing_ok=True))
