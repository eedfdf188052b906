"""What the two ways of running a game's processes have in common."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np

from envs.adapters.games import narrow_seed
from envs.buffers import Buffers
from envs.figures import info_sums
from envs.harness.codec import Codec, Position
from envs.harness.encoders import Moves
from harnesses.connection import Connection
from harnesses.errors import HarnessError, Violation
from harnesses.launch import Launch

#: A message holds snapshots of about this size at most, well below the limit on a line.
MESSAGE_BYTES = 2 << 20


def in_parts(count: int, state_bytes: int, most: int) -> Iterator[slice]:
    """The snapshots that go in each message."""
    size = min(max(MESSAGE_BYTES // state_bytes, 1), most)
    return (slice(first, first + size) for first in range(0, count, size))


@dataclass
class Shared:
    """What the processes of a batch share."""

    launch: Launch
    codec: Codec
    skip_forced: bool
    max_crashes: int
    offers: list[Any]
    #: Whether its games go many to a message.
    is_batched: bool
    crashes: int = 0
    #: Until the game has shown one position, a restart would only repeat a fault.
    has_worked: bool = False
    #: Of the numbers in the games' `info`.
    sums: Any = field(default_factory=info_sums)

    def check_declaration(self, connection: Connection) -> None:
        if connection.game != self.codec.game:
            raise Violation("declared another game than at its first start. Keep it the same.")


class Process:
    """One process of the game, which is started again after a crash."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        #: None until its first game, and after a crash.
        self.connection: Connection | None = None
        #: With no finished game between.
        self.crashes_in_a_row = 0

    def count_crash(self, error: HarnessError, seeds: Sequence[int]) -> None:
        """Raises if the run should stop. `seeds` are those of the games that were asked."""
        self.connection, shared = None, self.shared
        shared.crashes += 1
        self.crashes_in_a_row += 1
        if not shared.has_worked:
            raise HarnessError(str(error)) from None
        if self.crashes_in_a_row >= shared.max_crashes:
            count, self.crashes_in_a_row = self.crashes_in_a_row, 0
            shown = ", ".join(str(narrow_seed(seed)) for seed in seeds[:8])
            shown += ", ..." * (len(seeds) > 8)
            where = f"with seed{'s' * (len(seeds) > 1)} {shown}" if seeds else "in a search"
            raise HarnessError(
                f"The game crashed {count} time{'s' * (count > 1)} in a row, which is max_crashes. "
                f"The last time, {where}: {error}"
            ) from None


class Games(Protocol):
    """A batch's games. They are written into `out`, but an ending only by `step`."""

    #: By slot.
    processes: Sequence[Process]

    def reset(
        self, out: Buffers, slots: np.ndarray, seeds: list[int], options: dict[str, Any]
    ) -> None: ...

    def expect(self, out: Buffers, expected: Mapping[int, dict[int, str]]) -> None: ...

    def step(self, out: Buffers, slots: np.ndarray, actions: np.ndarray) -> tuple[Any, Any]:
        """Returns what the game has paid and the moves, each [one of `slots`, seat]."""

    def suggest(
        self, out: Buffers, slots: np.ndarray, agent: str, actions: np.ndarray
    ) -> list[int]:
        """Fills `actions[one of slots]`, and returns the rows that a crash has left unfilled."""

    def snapshots(self, slots: np.ndarray) -> dict[int, Any]:
        """The game's own state for each of these slots that is live, and has not crashed."""

    def copy(self, slots: np.ndarray, source: Self, origins: np.ndarray) -> None:
        """Takes over all that `source` knows of its games. `restore` must follow."""

    def restore(self, states: Mapping[int, tuple[Any, int | None]]) -> None:
        """Sends each slot's state, with the seed of a draw or None."""

    def encoding(self, slot: int) -> tuple[Any, Position | None]:
        """The slot's encoder and what that made of its position, or else two Nones."""

    def decisions(self, slot: int) -> list[int]:
        """Each seat's, in this game."""

    def have_decided(self) -> np.ndarray:
        """By slot: False while only the forced moves at the start have been played."""

    def failure(self, slot: int) -> str: ...

    def text(self, slot: int) -> str: ...

    def moves(self, slot: int) -> Moves | None:
        """Where an encoder numbers the game's moves: those that are legal."""
