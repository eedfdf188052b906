"""The C library's encoder and agents (native/orbit/library/), on Kaggle's observations."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...library import load_library
from .observations import SHIPS, count_players, flatten

#: Kaggle's action: `[planet, angle, ships]` for each launch.
Moves = list[list[Any]]
#: The share of the engine's room for fleets that a position may fill. A search needs the rest.
FLEET_SHARE = 0.75


class Session:
    """One player's position. `read` an observation, and then ask about it."""

    def __init__(
        self, library: str | Path | None = None, seed: int = 0, wide: bool = False
    ) -> None:
        """`wide` is whether it has the layout of the ids that end in -v1."""
        self._arguments = library, seed, wide
        self.library = native = load_library("orbit", library)
        native.orbit_open.restype, native.orbit_error.restype = ctypes.c_void_p, ctypes.c_char_p
        self._handle = ctypes.c_void_p(native.orbit_open(ctypes.c_uint64(seed), int(wide)))
        if not self._handle:
            raise MemoryError
        weakref.finalize(self, native.orbit_close, self._handle)
        sizes = np.zeros(4, np.int32)
        native.orbit_sizes(self._handle, sizes.ctypes)
        self.features, self.components, self.orders, capacity = sizes.tolist()
        self._max_fleets = int(capacity * FLEET_SHARE)
        self.players = 0
        self._last_read: tuple[float, int] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts with no position, since the library's memory cannot be pickled."""
        return Session, self._arguments

    def call(self, function: str, *arguments: Any) -> int:
        """Calls a function of the library on this session. An array is passed as its address."""
        passed = (each.ctypes if isinstance(each, np.ndarray) else each for each in arguments)
        count = getattr(self.library, function)(self._handle, *passed)
        if count < 0:
            cause = self.library.orbit_error(self._handle).decode()
            raise ValueError(f"Cannot play this observation: {cause}. Pass what Kaggle gives.")
        return count

    def call_for_moves(self, function: str, *arguments: Any) -> Moves:
        """The same, for a function whose last argument is where it writes launches."""
        moves = np.zeros((self.components, 3))
        launches = moves[: self.call(function, *arguments, moves)].tolist()
        return [[int(planet), angle, int(ships)] for planet, angle, ships in launches]

    def read(
        self,
        observation: Mapping[str, Any],
        configuration: Mapping[str, Any] | None = None,
        players: int = 0,
    ) -> int:
        """Returns how many launches the player may choose between."""
        try:
            self._count_players(observation)
            self.players = players or self.players
            if len(fleets := observation["fleets"]) > self._max_fleets:
                largest = sorted(fleets, key=lambda fleet: -fleet[SHIPS])[: self._max_fleets]
                observation = {**observation, "fleets": sorted(largest)}
            numbers = np.array(flatten(observation, self.players, configuration), np.float64)
            seat = ctypes.c_int(observation["player"])
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise ValueError(
                f"Cannot play this observation ({error!r}). Pass what Kaggle gives."
            ) from None
        return self.call("orbit_read", numbers, len(numbers), seat)

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        """The env's features, and the places in its flat mask that are legal."""
        features = np.zeros(self.features, np.int16)
        mask = np.zeros((self.components * self.orders + 7) // 8, np.uint8)
        self.call("orbit_observe", features, mask)
        return features, np.flatnonzero(np.unpackbits(mask, bitorder="little"))

    def decode(self, action: np.ndarray) -> Moves:
        orders = np.ascontiguousarray(action, np.uint16).reshape(self.components)
        return self.call_for_moves("orbit_decode", orders)

    def ask(self, agent: str) -> Moves:
        return self.call_for_moves("orbit_ask", agent.encode())

    def _count_players(self, observation: Mapping[str, Any]) -> None:
        """Within one game the count never falls, though seats that are out leave no trace."""
        game, step = observation["angular_velocity"], observation["step"]
        carries_on = self._last_read and self._last_read[0] == game and self._last_read[1] <= step
        self.players = max(count_players(observation), self.players if carries_on and step else 0)
        self._last_read = game, step
