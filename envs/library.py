"""A game's plain C library, for a Python that cannot import the compiled module.

A Kaggle submission carries a copy of this file, and the live Slay bot uses it, so it runs on
Python 3.7 and imports nothing of ours.
"""

from __future__ import annotations

import ctypes
import importlib.util
import sys
from pathlib import Path

SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")


def library_name(game: str) -> str:
    return f"libsparring_{game}{SUFFIX}"


def find_library(game: str) -> Path:
    """The library beside this file, where a deployed bot has it, or beside the compiled module."""
    folders = [Path(__file__).parent]
    module = importlib.util.find_spec("_sparring_native")
    if module and module.origin:
        folders.append(Path(module.origin).parent)
    for folder in folders:
        if (folder / library_name(game)).is_file():
            return folder / library_name(game)
    raise FileNotFoundError(f"{library_name(game)} is missing. Install Sparring again.")


def load_library(game: str, path: str | Path | None = None) -> ctypes.CDLL:
    return ctypes.CDLL(str(Path(path or find_library(game)).resolve()))
