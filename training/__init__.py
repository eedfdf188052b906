"""Training. Importing this package loads no torch."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

import evaluation  # noqa: F401 - it hides the traceback of an early Ctrl+C

if TYPE_CHECKING:
    from training.learner import Learner
    from training.vec_env import make_vec_env

__all__ = ["Learner", "make_vec_env"]

_MODULES = {"Learner": "training.learner", "make_vec_env": "training.vec_env"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)
