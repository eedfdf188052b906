"""One writer for a command's folder."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from envs.errors import SparringError
from training.runs import atomic

LOCK = ".lock"


def in_use(folder: Path, writer: str, flag: str) -> SparringError:
    return SparringError(
        f"Another {writer} is using {folder}. Stop it first, or use another {flag}."
    )


def is_locked(folder: Path) -> bool:
    try:
        if (folder / LOCK).exists():
            with FileLock(folder / LOCK).acquire(blocking=False):
                pass
    except Timeout:
        return True
    return False


@contextlib.contextmanager
def locked(folder: Path, writer: str, flag: str) -> Iterator[None]:
    """Makes the folder, takes it, and clears up after any write that a crash cut short.

    The system frees the lock if the process dies.
    """
    with atomic.naming_failures(folder):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise in_use(folder, writer, flag) from None
    with held:
        atomic.repair(folder)
        yield


def check_not_a_file(folder: Path, flag: str) -> None:
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not nearest.is_dir():
        raise SparringError(f"{nearest} is a file. Give {flag} a folder.")


def check_free(folder: Path, manifest: str, flag: str) -> None:
    """Raises unless `folder` is new, empty, or marked as the command's own by `manifest`."""
    check_not_a_file(folder, flag)
    if (folder / manifest).exists():
        return
    if others := sorted(each.name for each in folder.glob("[!.]*")):
        raise SparringError(f"{folder} holds {others[0]}, and no {manifest}. Use a new {flag}.")
