"""Paths as users write them."""

from __future__ import annotations

import os
from pathlib import Path

from envs.errors import SparringError


def expand_home(path: str | os.PathLike[str]) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise SparringError(
            f"{path} starts in the home of a user who is not known. For your own, start with ~/."
        ) from None
