"""Writes reports, plots and replays without losing a file of the user's."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from envs.errors import SparringError
from envs.stored import MB

MAX_BYTES_READ = 64 * MB


def check_replaceable(file: Path, kind: str, is_of_kind: Callable[[bytes], bool]) -> None:
    """An output may replace an empty file or an earlier output of its kind, but no other file."""
    if not (file.is_file() and (size := file.stat().st_size)):
        return
    with suppress(OSError, ValueError, TypeError, RecursionError), file.open("rb") as stream:
        if is_of_kind(stream.read(min(size, MAX_BYTES_READ))):
            return
    raise SparringError(f"{file} exists, and is no {kind}. Name another file, or delete it.")


def write_file(file: Path, contents: bytes) -> None:
    """An older file of this name stays whole until the new one is. A link is written through."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.exists() and not file.is_file():  # A pipe or a device, such as /dev/stdout.
            file.write_bytes(contents)
            return
        target = file.resolve()
        with tempfile.TemporaryDirectory(prefix=".saving-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.write_bytes(contents)
            draft.replace(target)
    except OSError as error:
        raise SparringError(f"Cannot write {file}: {error.strerror}. Try another path.") from None
