"""Kaggle's Orbit Wars: its official engine, its clock, and a host for agent files."""

from __future__ import annotations

import os
from pathlib import Path

MAIN_FILE, ARCHIVE_FILE = "main.py", "submission.tar.gz"
ARCHIVE_SUFFIXES = (".tar.gz", ".tgz", ".tar")


def find_agent_file(path: Path) -> Path | None:
    """The script or archive that `path` names, itself or as its folder. It may not exist."""
    if not os.path.isdir(path):  # noqa: PTH112 - never raises
        return path if path.name.lower().endswith((".py", *ARCHIVE_SUFFIXES)) else None
    if os.path.isfile(path / f"{path.name}.sh") and os.path.isfile(path / f"{path.name}.json"):  # noqa: PTH113
        return None  # A Tank Royale bot, whose script may start a main.py.
    return next(filter(os.path.isfile, (path / name for name in (ARCHIVE_FILE, MAIN_FILE))), None)
