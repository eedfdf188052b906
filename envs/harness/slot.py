"""One harness process and its current game, and waiting on many of them at once."""

from __future__ import annotations

import json
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from envs.adapters.games import narrow_seed
from envs.harness.codec import Codec, Position, as_components
from envs.seeds import next_seed
from harnesses.connection import POLL_SECONDS, Connection, with_output
from harnesses.declaration import text
from harnesses.errors import HarnessError, Refused, Violation
from harnesses.launch import Launch
from harnesses.view import View

#: A step stops waiting for slow harnesses after a silence of this many times the median harness's
#: last reply time, or of the minimum if that is longer.
PATIENCE_FACTOR, MIN_PATIENCE_SECONDS = 2, 0.002


@dataclass
class Shared:
    """What the slots of a batch share."""

    launch: Launch
    codec: Codec
    skip_forced: bool
    max_crashes: int
    crashes: int = 0
    #: Until the game has shown one position, a restart would only repeat a fault.
    has_worked: bool = False


class Slot:
    def __init__(self, shared: Shared, encoder: Any, seed: int) -> None:
        self.shared, self._encoder = shared, encoder
        #: None until the first game, and after a crash.
        self.connection: Connection | None = None
        self.seed, self._next_seed, self._crashes_in_a_row = seed, seed, 0
        #: How long the harness took over its last move.
        self.answer_seconds = 0.0
        self._start_game()

    def _start_game(self) -> None:
        seats = self.shared.codec.game.seats
        self.position: Position | None = None
        #: The positions that the batch has yet to write, by seat.
        self.unwritten: dict[int, Position] = {}
        #: By seat, what has been paid and played since the batch last asked.
        self.rewards, self.moves = [0.0] * seats, [0] * seats
        self.decisions = [0] * seats
        self.terminated = self.truncated = False
        self.failure = ""
        #: The seats whose moves will come from one of the game's agents, and its name.
        self.expected: dict[int, str] = {}
        self._suggestions: dict[str, Any] = {}
        self._asked_agent = ""
        #: False while only the forced moves at the start have been played.
        self.has_decided = False
        #: A reset waits until the harness has answered its last request.
        self._reset_is_due, self._options = False, dict[str, Any]()

    @property
    def waiting(self) -> bool:
        return self.connection is not None and self.connection.pending is not None

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated

    def begin(self, seed: int | None, options: dict[str, Any]) -> None:
        self._start_game()
        self.seed = self._next_seed if seed is None else seed
        self._next_seed = next_seed(self.seed)
        self._reset_is_due, self._options = True, options
        if self.connection is None:
            self.connection = Connection(self.shared.launch)
        elif not self.waiting:
            self._send_reset(self.connection)

    def play(self, components: list[int]) -> None:
        self.has_decided = True
        self._send_move(components)

    def advance(self, has_output: bool) -> None:
        """Takes the harness's answer if it has come, and asks whatever follows from it."""
        connection = self.connection
        assert connection is not None
        kind = connection.pending
        try:
            if connection.advance(has_output):
                self._answered(connection, kind)
        except Violation as violation:
            self._crash(connection.fail(violation, kind))
        except Refused as refusal:
            if kind == "reset" and self._options:
                raise
            self._crash(connection.fail(Violation(refusal.cause)))
        except HarnessError as error:
            self._crash(error)

    def think_ahead(self) -> None:
        """Asks the agent that is expected in the seat to act, so that nobody waits for it later."""
        agent = self.position and self.expected.get(self.position.view.seat)
        if self.position and agent and not self.position.legal.only():
            self.ask(agent)

    def ask(self, agent: str) -> None:
        is_needed = not (self.waiting or self.ended or agent in self._suggestions)
        if is_needed and self.connection and self.position:
            self._asked_agent = agent
            self.connection.send("suggest", seat=self.position.view.seat, agent=agent)

    def suggestion(self, agent: str) -> list[int] | None:
        """None if the harness crashed before it answered."""
        if self.position is None or agent not in self._suggestions:
            return None
        return self.position.from_game(self._suggestions[agent])

    def text(self) -> str:
        if self.connection is None or self.position is None or self.waiting:
            return self.failure or "The game has yet to answer."
        try:
            self.connection.ask("view")
        except Refused as refusal:
            return str(refusal)
        except HarnessError as error:
            self._crash(error)
            return self.failure
        view = self.connection.view or self.position.view
        return view.text or text(json.dumps(view.raw, ensure_ascii=False), "view")

    def _answered(self, connection: Connection, kind: str | None) -> None:
        if kind == "hello" and connection.game != self.shared.codec.game:
            raise Violation("declared another game than at its first start. Keep it the same.")
        if kind in ("act", "suggest"):
            self.answer_seconds = connection.waited
        if self._reset_is_due:
            self._send_reset(connection)
        elif kind == "suggest":
            self._suggestions[self._asked_agent] = connection.suggestion
        elif connection.view is not None:
            self._take_view(connection.view)

    def _send_reset(self, connection: Connection) -> None:
        self._reset_is_due = False
        seeds = {"seed": narrow_seed(self.seed), "full_seed": str(self.seed)}
        connection.send("reset", **seeds, options=self._options)

    def _send_move(self, components: list[int]) -> None:
        assert self.connection is not None and self.position is not None
        seat = self.position.view.seat
        self.decisions[seat] += 1
        self.moves[seat] += self.has_decided
        action = self.shared.codec.to_game(self.position, components)
        self.connection.send("act", seat=seat, action=action)

    def _take_view(self, view: View) -> None:
        codec = self.shared.codec
        self.position = position = codec.read(view, self._encoder)
        if position.fields:
            self.unwritten[view.seat] = position
        self._suggestions, self.shared.has_worked = {}, True
        self.rewards = [owed + paid for owed, paid in zip(self.rewards, view.rewards, strict=True)]
        self.terminated = view.over
        self.truncated = not view.over and max(self.decisions) >= codec.spec.max_decisions
        if self.ended:
            self._crashes_in_a_row = 0
        elif self.shared.skip_forced and (only := position.legal.only()):
            self._send_move(as_components(only[0]))
        else:
            self.think_ahead()

    def _crash(self, error: HarnessError) -> None:
        self.connection, shared = None, self.shared
        shared.crashes += 1
        self._crashes_in_a_row += 1
        self.truncated, self.failure = not self.terminated, str(error)
        if not shared.has_worked:
            raise HarnessError(str(error)) from None
        if self._crashes_in_a_row >= shared.max_crashes:
            count, self._crashes_in_a_row = self._crashes_in_a_row, 0
            raise HarnessError(
                f"The game crashed {count} time{'s' * (count > 1)} in a row, which is max_crashes. "
                f"The last time, with seed {narrow_seed(self.seed)}: {error}"
            ) from None


def wait_for_all(slots: Sequence[Slot]) -> None:
    while waiting := [slot for slot in slots if slot.waiting]:
        _listen(waiting, POLL_SECONDS)


def wait_for_most(asked: Sequence[Slot], late: Sequence[Slot], everyone: Sequence[Slot]) -> None:
    """Waits for those just `asked` while answers keep coming, or if none, for the `late`."""
    if late:
        _listen(late, 0 if asked else POLL_SECONDS)
    typical = statistics.median_low(slot.answer_seconds for slot in everyone)
    patience = min(max(PATIENCE_FACTOR * typical, MIN_PATIENCE_SECONDS), POLL_SECONDS)
    last_answer = time.monotonic()
    while waiting := [slot for slot in asked if slot.waiting]:
        if (left := last_answer + patience - time.monotonic()) <= 0:
            return
        if _listen(waiting, left):
            last_answer = time.monotonic()


def _listen(slots: Sequence[Slot], seconds: float) -> bool:
    """Whether any has finished waiting."""
    ready = set(with_output((slot.connection for slot in slots if slot.connection), seconds))
    for slot in slots:
        slot.advance(slot.connection in ready)
    return not all(slot.waiting for slot in slots)
