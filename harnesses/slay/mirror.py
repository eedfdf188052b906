"""The engine's copy of the real game, through native/slay/library/live.h."""

from __future__ import annotations

import ctypes
from array import array
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any, Callable

from harnesses.errors import SparringError

VERSION = 4
#: Enough for any observation, and for any list of actions.
BUFFER_LENGTH = 8192

_INT, _POINTER, _TEXT = ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p
_NETWORK = ctypes.CFUNCTYPE(_INT, ctypes.POINTER(_POINTER), ctypes.POINTER(ctypes.c_int64))
#: Answers a batch of the search's questions, as `envs.slay.leaves.Leaves` does.
Network = Callable[[bytes, bytes, bytes, bytes], bytes]
#: Each function's result and arguments.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "features": (_INT, _TEXT, _INT),
    "open": (_POINTER, _INT),
    "close": (None, _POINTER),
    "read": (_INT, _POINTER, _TEXT, _INT),
    "observe": (_INT, _POINTER, _POINTER, _INT),
    "legal": (_INT, _POINTER, _POINTER, _INT),
    "heuristic": (_INT, _POINTER),
    "search": (_INT, _POINTER, _INT, ctypes.c_double, _POINTER, _NETWORK),
    "look_ahead": (_INT, _POINTER, _INT, _NETWORK),
    "use_tower": (_INT, _POINTER, _TEXT, _INT),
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

    def __init__(self, library: ctypes.CDLL, final_act: int = 3) -> None:
        self._library = library
        self._handle = library.sparring_slay_open(final_act)
        #: What each chooser carries through its episode, which is a fight or a run.
        self.memories: dict[Need, Any] = {}
        self._buffer = array("h", bytes(2 * BUFFER_LENGTH))
        self._tower: bytes | None = None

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

    def search_action(
        self,
        budget: int,
        seconds: float,
        network: Network | None = None,
        weights: Sequence[float] | None = None,
        tower: bytes | None = None,
    ) -> int:
        """`weights` are of the reward that the network's critic predicts, if it predicts one.

        A `tower`, from `envs.slay.tower`, answers in the network's place. With neither, the
        heuristic guides the search.
        """
        self._use_tower(tower)
        numbers = None if weights is None else (ctypes.c_float * len(weights))(*weights)
        return self._call_with(network, "search", budget, seconds, numbers)

    def look_ahead_action(self, budget: int, network: Network, tower: bytes | None) -> int:
        """Between fights. `network` is of slay/Run-v4, and `tower` of the fights."""
        self._use_tower(tower)
        return self._call_with(network, "look_ahead", budget)

    def act(self, action: int) -> None:
        self._call("act", action)

    def command(self) -> str:
        return self._text("text")

    def notes(self) -> list[str]:
        """What has been met since the last call that the engine lacks."""
        return self._text("notes").split("\n")[:-1]

    def _use_tower(self, tower: bytes | None) -> None:
        if tower != self._tower:
            self._tower = None
            self._call("use_tower", tower, len(tower or b"") // ctypes.sizeof(ctypes.c_float))
        self._tower = tower

    def _call_with(self, network: Network | None, name: str, *arguments: Any) -> int:
        if network is None:
            return self._call(name, *arguments, _NETWORK())
        raised: list[BaseException] = []

        def answer(arrays: Any, sizes: Any) -> bool:
            try:
                answers = network(*(ctypes.string_at(arrays[at], sizes[at]) for at in range(4)))
            except BaseException as error:  # ctypes would print it, and go on.
                raised.append(error)
                return False
            ctypes.memmove(arrays[4], answers, min(len(answers), sizes[4]))
            return bool(len(answers) == sizes[4])

        try:
            return self._call(name, *arguments, _NETWORK(answer))
        except Unreadable as error:
            raise (raised[0] if raised else error) from None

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
