"""Where a path that the user wrote is to be read: on a cluster's node, in a copy that was sent.

Settings, reports and digests keep the path as it was written, so they are the same anywhere.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from envs.errors import SparringError

_copies: dict[Path, Callable[[], Path]] = {}


def locate(path: str | os.PathLike[str]) -> Path:
    written = Path(path)
    if written in _copies:
        return _copies[written]()
    # Path.expanduser raises for the home of a user who does not exist.
    return Path(os.path.expanduser(written))  # noqa: PTH111


def locate_checked(path: str | os.PathLike[str]) -> Path:
    """For one that will be opened. `Path.exists` raises for a name that no file could have."""
    found = locate(path)
    try:
        found.exists()
    except OSError as error:
        raise SparringError(f"Cannot read {path!s:.300}: {error.strerror}. Check it.") from None
    return found


@contextmanager
def using_copies(copies: Mapping[str, Callable[[], Path]]) -> Iterator[None]:
    """For a while, `locate` calls these for the paths that name them."""
    before = dict(_copies)
    _copies.update({Path(written): copy for written, copy in copies.items()})
    try:
        yield
    finally:
        _copies.clear()
        _copies.update(before)
