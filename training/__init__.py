"""Training. Importing this package loads no torch."""

import importlib
from typing import Any

#: Each public name, and the module that is loaded when it is first used.
_HOMES = {
    "make_vec_env": "training.vec_env",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
