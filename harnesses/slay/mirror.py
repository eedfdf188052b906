"""The engine's copy of the real game, through native/slay/library/live.h."""

from __future__ import annotations

import ctypes
from array import array
from enum import IntEnum
from pathlib import Path
from typing import Any

from harnesses.errors import SparringError

VERSION = 2
#: Enough for any observation, and for any list of actions.
BUFFER_LENGTH = 8192

_INT, _POINTER, _TEXT = ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p
#: Each function's result and arguments.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "features": (_INT, _TEXT, _INT),
    "open": (_POINTER,),
    "close": (None, _POINTER),
    "read": (_INT, _POINTER, _TEXT, _INT),
    "observe": (_INT, _POINTER, _POINTER, _INT),
    "legal": (_INT, _POINTER, _POINTER, _INT),
    "heuristic": (_INT, _POINTER),
    "search": (_INT, _POINTER, _INT, ctypes.c_double),
    "act": (_INT, _POINTER, _INT),
    "text": (_TEXT, _POINTER),
    "notes": (_TEXT, _POINTER),
}


class Need(IntEnum):
    """Who must answer a message. In lower case, each name is a `by` of the log."""

    PROTOCOL = 0
    COMBAT = 1
    MACRO = 2


class Unreadable(Exception):
    """The engine cannot represent this message."""


def open_library(path: Path) -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(str(path.resolve()))
        version = library.sparring_slay_version()
    except (OSError, AttributeError) as error:
        raise SparringError(
            f"The engine's library cannot be loaded ({error}). With --library, name one that was "
            "built for the system that the game runs on."
        ) from None
    if version != VERSION:
        raise SparringError(f"{path} is from another version of Sparring. Install it again.")
    for name, (result, *arguments) in SIGNATURES.items():
        function = getattr(library, f"sparring_slay_{name}")
        function.restype, function.argtypes = result, arguments
    return library


class Mirror:
    """Follows one game. Every method but `notes` may raise Unreadable."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        self._handle = library.sparring_slay_open()
        self._buffer = array("h", bytes(2 * BUFFER_LENGTH))

    def __del__(self) -> None:
        self._library.sparring_slay_close(self._handle)

    def read(self, message: str) -> Need:
        data = message.encode("utf-8", "replace")
        return Need(self._call("read", data, len(data)))

    def observation(self) -> array[int]:
        return self._numbers("observe")

    def legal_actions(self) -> array[int]:
        return self._numbers("legal")

    def heuristic_action(self) -> int:
        return self._call("heuristic")

    def search_action(self, budget: int, seconds: float) -> int:
        return self._call("search", budget, seconds)

    def act(self, action: int) -> None:
        self._call("act", action)

    def command(self) -> str:
        return self._text("text")

    def notes(self) -> list[str]:
        """What has been met since the last call that the engine lacks."""
        return self._text("notes").split("\n")[:-1]

    def _text(self, name: str) -> str:
        text = getattr(self._library, f"sparring_slay_{name}")(self._handle)
        return text.decode("utf-8", "replace")

    def _numbers(self, name: str) -> array[int]:
        return self._buffer[: self._call(name, *self._buffer.buffer_info())]

    def _call(self, name: str, *arguments: Any) -> int:
        result = getattr(self._library, f"sparring_slay_{name}")(self._handle, *arguments)
        if result < 0:
            raise Unreadable(self._text("text"))
        return result
