"""Connections to other programs: the JSON-Lines client and servers, and the real games.

Nothing here knows a policy. The client needs only the standard library. It is loaded on first
use, since every package imports `harnesses.errors`, some under Python 3.7.
"""

import importlib
from typing import TYPE_CHECKING, Any

from harnesses.errors import HarnessError, Refused

if TYPE_CHECKING:
    from harnesses.client import Client
    from harnesses.declaration import Declaration
    from harnesses.view import View

__all__ = ["Client", "Declaration", "HarnessError", "Refused", "View"]
_MODULES = {"Client": "client", "Declaration": "declaration", "View": "view"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
