"""The games of a server that plays one at a time: a process for each slot."""

from __future__ import annotations

import statistics
import time
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, Self

import numpy as np

from envs.adapters.games import narrow_seed
from envs.buffers import Buffers
from envs.harness.codec import TURNS, Position, as_components
from envs.harness.encoders import Moves
from envs.harness.shared import Process, Shared
from harnesses.connection import POLL_SECONDS, RESTORE, SNAPSHOT, Connection, with_output
from harnesses.errors import HarnessError, Refused, Violation
from harnesses.view import View

#: A step stops waiting for slow harnesses after a silence of this many times the median harness's
#: last reply time, or of the minimum if that is longer.
PATIENCE_FACTOR, MIN_PATIENCE_SECONDS = 2, 0.002


class Slot(Process):
    def __init__(self, shared: Shared, encoder: Any) -> None:
        super().__init__(shared)
        self._encoder, self.seed = encoder, 0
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

    def begin(self, seed: int, options: dict[str, Any]) -> None:
        self._start_game()
        self.seed = seed
        self._reset_is_due, self._options = True, options
        if self.connection is None:
            self.connection = Connection(self.shared.launch)
        elif not self.waiting:
            self._send_reset(self.connection)

    def take_over(self, source: Slot) -> None:
        self._start_game()
        self._encoder, self.expected = deepcopy(source._encoder), source.expected
        self.position, self.seed, self.failure = source.position, source.seed, source.failure
        self.rewards, self.moves = source.rewards.copy(), source.moves.copy()
        self.decisions, self.has_decided = source.decisions.copy(), source.has_decided
        self.terminated, self.truncated = source.terminated, source.truncated

    def restore(self, state: Any, seed: int | None) -> None:
        if self.connection and self.position:
            self.connection.view = self.position.view
            self.connection.send(RESTORE, state=state, **({} if seed is None else {"seed": seed}))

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
        except (Violation, HarnessError) as fault:
            if kind == "reset" and self._options and isinstance(fault, Refused):
                raise
            self._crash(connection.as_crash(fault, kind))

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

    def suggestion(self, agent: str) -> list[Any] | None:
        """None if the harness crashed before it answered."""
        if self.position is None or agent not in self._suggestions:
            return None
        return self.position.from_game(self._suggestions[agent])

    def text(self) -> str:
        if self.connection is None or self.position is None or self.waiting:
            return self.failure or "The game has yet to answer."
        try:
            return self.connection.text()
        except HarnessError as error:
            self._crash(error)
            return self.failure

    def _answered(self, connection: Connection, kind: str | None) -> None:
        if kind == "hello":
            self.shared.check_declaration(connection)
        if kind in ("act", "suggest"):
            self.answer_seconds = connection.waited
        if self._reset_is_due:
            self._send_reset(connection)
        elif kind == "suggest":
            self._suggestions[self._asked_agent] = connection.suggestion
        elif kind in ("act", "reset") and connection.view is not None:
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
        if "info" in view.raw and any(self.decisions):
            self.shared.sums.add(view.raw["info"], self.ended)
        if self.ended:
            self.crashes_in_a_row = 0
        elif self.shared.skip_forced and (only := position.legal.only()):
            self._send_move(as_components(only[0]))
        else:
            self.think_ahead()

    def _crash(self, error: HarnessError) -> None:
        self.truncated, self.failure = not self.terminated, str(error)
        self.count_crash(error, [self.seed])


class OneGameEach:
    """Unless in `lockstep`, a call goes on without a slow process, whose slot then waits."""

    def __init__(
        self, shared: Shared, first: Connection | None, encoders: Sequence[Any], lockstep: bool
    ) -> None:
        self._codec, self._lockstep = shared.codec, lockstep
        self._slots = [Slot(shared, encoder) for encoder in encoders]
        self._slots[0].connection = first
        self.processes: Sequence[Process] = self._slots

    def reset(
        self, out: Buffers, slots: np.ndarray, seeds: list[int], options: dict[str, Any]
    ) -> None:
        numbers = slots.tolist()
        for number, seed in zip(numbers, seeds, strict=True):
            self._slots[number].begin(seed, options)
        self._wait(numbers, [])
        self._write_positions(out, numbers)

    def expect(self, out: Buffers, expected: Mapping[int, dict[int, str]]) -> None:
        thinking = []
        for number, names in expected.items():
            slot = self._slots[number]
            slot.expected = names
            if not slot.waiting:
                slot.think_ahead()
                thinking += [number] * slot.waiting
        self._wait(thinking, [])
        self._write_positions(out, thinking)

    def step(self, out: Buffers, slots: np.ndarray, actions: np.ndarray) -> tuple[Any, Any]:
        numbers, asked, late = slots.tolist(), [], []
        acting = set(np.nonzero(out.acting)[0].tolist())
        out.acting[slots] = False
        for number in numbers:
            slot = self._slots[number]
            if slot.waiting:
                late.append(number)
            elif number in acting and slot.position and not slot.ended:
                slot.play(actions[number, slot.position.view.seat].tolist())
                asked.append(number)
        self._wait(asked, late)
        self._write_positions(out, numbers)
        paid, moves, seats = [], [], self._codec.game.seats
        for number in numbers:
            slot = self._slots[number]
            paid.append(slot.rewards)
            moves.append(slot.moves)
            slot.rewards, slot.moves = [0.0] * seats, [0] * seats
            if slot.ended:
                out.terminated[number], out.truncated[number] = slot.terminated, slot.truncated
                out.failed[number], out.game_over[number] = bool(slot.failure), True
                if slot.terminated and slot.position:
                    out.outcomes[number] = slot.position.view.result
        return paid, moves

    def suggest(
        self, out: Buffers, slots: np.ndarray, agent: str, actions: np.ndarray
    ) -> list[int]:
        asked, unanswered = [self._slots[number] for number in slots.tolist()], []
        for slot in asked:
            slot.ask(agent)
        wait_for_all(asked)
        for row, slot in enumerate(asked):
            if action := slot.suggestion(agent):
                actions[row] = action
            else:
                unanswered.append(row)
        return unanswered

    def snapshots(self, slots: np.ndarray) -> dict[int, Any]:
        asked = {number: self._slots[number] for number in slots.tolist()}
        wait_for_all(list(asked.values()))
        for slot in asked.values():
            if slot.connection and not slot.ended:
                slot.connection.send(SNAPSHOT)
        wait_for_all(list(asked.values()))
        live = ((number, slot.connection) for number, slot in asked.items() if not slot.ended)
        return {number: connection.states[0] for number, connection in live if connection}

    def copy(self, slots: np.ndarray, source: Self, origins: np.ndarray) -> None:
        wait_for_all([self._slots[number] for number in slots.tolist()])
        for number, origin in zip(slots.tolist(), origins.tolist(), strict=True):
            self._slots[number].take_over(source._slots[origin])

    def restore(self, states: Mapping[int, tuple[Any, int | None]]) -> None:
        slots = [self._slots[number] for number in states]
        for slot in slots:
            slot.connection = slot.connection or Connection(slot.shared.launch)
        wait_for_all(slots)
        for slot, saved in zip(slots, states.values(), strict=True):
            slot.restore(*saved)
        wait_for_all(slots)

    def encoding(self, slot: int) -> tuple[Any, Position | None]:
        own = self._slots[slot]
        return (None, None) if own._encoder is None else (own._encoder, own.position)

    def decisions(self, slot: int) -> list[int]:
        return self._slots[slot].decisions.copy()

    def have_decided(self) -> np.ndarray:
        return np.array([slot.has_decided for slot in self._slots])

    def failure(self, slot: int) -> str:
        return self._slots[slot].failure

    def text(self, slot: int) -> str:
        return self._slots[slot].text()

    def moves(self, slot: int) -> Moves | None:
        position = self._slots[slot].position
        return position.moves if position else None

    def _wait(self, asked: list[int], late: list[int]) -> None:
        slots = self._slots
        if self._lockstep:
            wait_for_all([slots[number] for number in (*asked, *late)])
        else:
            wait_for_most([slots[n] for n in asked], [slots[n] for n in late], slots)

    def _write_positions(self, out: Buffers, numbers: list[int]) -> None:
        """Writes what the seats see, and who acts."""
        for number in numbers:
            slot = self._slots[number]
            if (position := slot.position) is None:
                continue
            if slot.waiting:
                out.acting[number] = False
                continue
            for seat, seen in slot.unwritten.items():
                for name, array in seen.fields.items():
                    out.observations[name][number, seat] = array
                if not seen.view.over:
                    out.masks[number, seat] = self._codec.mask(seen.legal)
            slot.unwritten.clear()
            view = position.view
            out.acting[number, view.seat] = not slot.ended
            counted = {TURNS: max(slot.decisions) if view.turn is None else view.turn}
            for name, value in (counted | dict(view.stats)).items():
                out.stats[number, self._codec.spec.stats.index(name)] = value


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
