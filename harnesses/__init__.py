"""Connections to other programs: the JSON-Lines client and servers, and the real games.

Nothing here knows a policy. The client needs only the standard library. It is loaded on first
use, since every package imports `harnesses.errors`, some under Python 3.7.
"""

from typing import TYPE_CHECKING, Any

from harnesses.errors import HarnessError, Refused

if TYPE_CHECKING:
    from harnesses.client import Client

__all__ = ["Client", "HarnessError", "Refused"]


def __getattr__(name: str) -> Any:
    if name != "Client":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from harnesses.client import Client

    return Client
