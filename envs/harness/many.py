"""The games of a server that offers `batch`: many to a process, and all in one message."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

import numpy as np
from _sparring_native import batches

from envs.adapters.games import narrow_seed
from envs.buffers import Buffers
from envs.harness.shared import Process, Shared, in_parts
from envs.masks import is_legal
from harnesses.connection import (
    ENCODE,
    POLL_SECONDS,
    RESTORE_BATCH,
    SNAPSHOT_BATCH,
    Connection,
    Request,
    with_output,
)
from harnesses.declaration import LARGEST_FLOAT32, MAX_DECISIONS
from harnesses.errors import HarnessError, Refused, Violation, quote
from harnesses.records import ACT_BATCH, BATCH, MAX_MOVES, RESET_BATCH, SUGGEST_BATCH, Records
from harnesses.view import MAX_REWARD

#: A request's own keys, for some of the slots that it is about, given by their places among them.
Body = Callable[[slice], dict[str, Any]]
MAX_GAMES_A_MESSAGE = 1024
#: What is kept for each game, which a copy takes over.
BY_GAME = (
    *("_seeds", "_seat", "_owed", "_moves", "_decisions", "_results"),
    *("_is_live", "_terminated", "_has_decided"),
)


class ManyGames:
    """Each process plays a run of slots, and knows a game by its slot. All are waited for."""

    def __init__(
        self, shared: Shared, first: Connection | None, slots: int, count: int, plays_agents: bool
    ) -> None:
        """Without `plays_agents`, each agent's move is a step, as a reward function needs."""
        self._shared, self._spec, self._plays_agents = shared, shared.codec.spec, plays_agents
        self._records = Records(shared.codec.game)
        self._out: Buffers | None = None
        self._running = [Process(shared) for _ in range(count)]
        self._running[0].connection = first
        self._starts = np.arange(count + 1) * slots // count
        self.processes = np.repeat(np.array(self._running), np.diff(self._starts)).tolist()
        seats = self._spec.seats
        self._seeds, self._seat = np.zeros(slots, np.uint64), np.zeros(slots, np.int64)
        #: By slot and seat, what has been paid and played since the batch last asked.
        self._owed, self._moves = np.zeros((slots, seats)), np.zeros((slots, seats), np.int32)
        self._decisions = np.zeros((slots, seats), np.int64)
        self._results = np.zeros((slots, seats), np.int8)
        #: The games that a process holds, and that have not ended.
        self._is_live = np.zeros(slots, np.bool_)
        self._terminated, self._has_decided = np.zeros((2, slots), np.bool_)
        self._failures: dict[int, str] = {}
        #: By slot and seat: the agent that will make all its moves, or None.
        self._agents: list[list[str | None]] = [[None] * seats] * slots

    def reset(
        self, out: Buffers, slots: np.ndarray, seeds: list[int], options: dict[str, Any]
    ) -> None:
        for array in (self._owed, self._moves, self._decisions, self._results):
            array[slots] = 0
        self._terminated[slots] = self._has_decided[slots] = False
        self._seeds[slots], self._is_live[slots] = seeds, True
        for slot in slots.tolist():
            self._failures.pop(slot, None)
            self._agents[slot] = [None] * self._spec.seats
        self._start_processes(slots)

        def body(part: slice) -> dict[str, Any]:
            narrow, full = list(map(narrow_seed, seeds[part])), list(map(str, seeds[part]))
            return {"seeds": narrow, "full_seeds": full, "options": options}

        self._take_views(out, RESET_BATCH, slots, body, 0)
        self._play_forced(out, slots)

    def expect(self, out: Buffers, expected: Mapping[int, dict[int, str]]) -> None:
        for slot, names in expected.items() if self._plays_agents else ():
            self._agents[slot] = [names.get(seat) for seat in range(self._spec.seats)]

    def step(self, out: Buffers, slots: np.ndarray, actions: np.ndarray) -> tuple[Any, Any]:
        out.acting[slots] = False
        self._has_decided[slots] = True
        live = slots[self._is_live[slots]]
        self._act(out, live, actions[live, self._seat[live]])
        self._play_forced(out, live)
        if len(ended := slots[~self._is_live[slots]]):
            out.terminated[ended], out.game_over[ended] = self._terminated[ended], True
            out.truncated[ended], out.outcomes[ended] = ~out.terminated[ended], self._results[ended]
            out.failed[ended] = [slot in self._failures for slot in ended.tolist()]
            out.acting[ended] = False
        paid, moves = self._owed[slots], self._moves[slots]
        self._owed[slots] = self._moves[slots] = 0
        return paid, moves

    def suggest(
        self, out: Buffers, slots: np.ndarray, agent: str, actions: np.ndarray
    ) -> list[int]:
        live = slots[self._is_live[slots]]
        size = self._records.action.size
        for process, asked, data in self._ask(
            SUGGEST_BATCH, live, lambda _: {"agent": agent}, size
        ):
            chosen = np.frombuffer(data, "<i4").reshape(len(asked), -1)
            if self._spec.reals:
                values, reals = np.split(chosen, [len(self._spec.components)], axis=1)
                chosen = np.hstack([values, reals.view("<f4")], dtype=np.float32)
            legal = is_legal(self._spec, out.masks[asked, self._seat[asked]], chosen)
            with self._blaming(process, asked, SUGGEST_BATCH):
                if not legal.all():
                    action = self._records.as_json(chosen[legal.argmin()].tolist())
                    raise Violation(f"suggested {quote(action)}. Suggest a legal action.")
                actions[slots.searchsorted(asked)] = chosen
        return np.flatnonzero(~self._is_live[slots]).tolist()

    def snapshots(self, slots: np.ndarray) -> dict[int, Any]:
        states: dict[int, Any] = {}

        def take(some: np.ndarray) -> None:
            live = some[self._is_live[some]]
            for process, own, _ in self._ask(SNAPSHOT_BATCH, live, lambda _: {}, 0):
                assert process.connection is not None
                states.update(zip(own.tolist(), process.connection.states, strict=True))

        take(slots[:1])  # Its size tells how many fit in a message.
        for part in in_parts(len(slots) - 1, _longest(states.values()), MAX_GAMES_A_MESSAGE):
            take(slots[1:][part])
        return states

    def copy(self, slots: np.ndarray, source: Self, origins: np.ndarray) -> None:
        for name in BY_GAME:
            getattr(self, name)[slots] = getattr(source, name)[origins]
        for slot, origin in zip(slots.tolist(), origins.tolist(), strict=True):
            self._agents[slot] = source._agents[origin]
            self._failures.pop(slot, None)
            if origin in source._failures:
                self._failures[slot] = source._failures[origin]

    def restore(self, states: Mapping[int, tuple[Any, int | None]]) -> None:
        slots = np.array(sorted(states))
        self._start_processes(slots)
        saved, seeds = zip(*map(states.__getitem__, slots.tolist()), strict=True)
        for part in in_parts(len(slots), _longest(saved), MAX_GAMES_A_MESSAGE):
            own = {"states": saved[part], "seeds": seeds[part]}
            self._ask(RESTORE_BATCH, slots[part], partial(_sliced, own), 0)

    def play_from(
        self,
        connection: Connection,
        out: Buffers,
        states: list[Any],
        seeds: list[int | None],
        actions: list[Any],
    ) -> tuple[list[Any], list[int | None], list[list[float]], list[list[int]]]:
        """For a search: one move from each state, in the first slots, and in one round trip.

        Returns each one's new state, seat to act or None, rewards and result.
        """
        count, size = len(states), self._records.size
        games, nobody = list(range(count)), [[None] * self._spec.seats] * count
        move = {"actions": actions, "agents": nobody, "play_forced": False, "max_moves": 1}
        requests = (
            Request(RESTORE_BATCH, {"games": games, "states": states, "seeds": seeds}),
            Request(ACT_BATCH, {"games": games, **move}, size),
            Request(SNAPSHOT_BATCH, {"games": games}),
        )
        deque(connection.ask_all(requests), 0)
        self._owed[:count] = self._decisions[:count] = self._results[:count] = 0
        self._write(out, games, connection.payload, 1)
        seats = zip(self._seat[:count].tolist(), self._terminated[:count].tolist(), strict=True)
        acting = [None if is_over else seat for seat, is_over in seats]
        return (
            connection.states,
            acting,
            self._owed[:count].tolist(),
            self._results[:count].tolist(),
        )

    def encoding(self, slot: int) -> tuple[None, None]:
        return None, None

    def decisions(self, slot: int) -> list[int]:
        return self._decisions[slot].tolist()

    def have_decided(self) -> np.ndarray:
        return self._has_decided

    def failure(self, slot: int) -> str:
        return self._failures.get(slot, "")

    def text(self, slot: int) -> str:
        process = self.processes[slot]
        if slot not in self._failures and (connection := process.connection):
            with self._blaming(process, np.array([slot]), "view"):
                return connection.text(game=slot)
        return self.failure(slot) or "The game's process has been restarted since it ended."

    def moves(self, slot: int) -> None:
        return None

    def _start_processes(self, slots: np.ndarray) -> None:
        starting = [part for part in self._parts(slots) if part[0].connection is None]
        for process, _ in starting:
            process.connection = Connection(self._shared.launch)
        for process, part in starting:
            connection = process.connection
            assert connection is not None
            with self._blaming(process, slots[part], "hello"):
                connection.wait()
                self._shared.check_declaration(connection)
                if BATCH not in connection.offers:
                    raise Violation(f'no longer offers "{BATCH}". Keep its hello the same.')

    def _act(self, out: Buffers, slots: np.ndarray, actions: np.ndarray) -> None:
        if not len(slots):
            return
        # So that no game plays on past its cap.
        most = min(self._spec.max_decisions - int(self._decisions[slots].max()), MAX_MOVES)
        listed = (actions if self._spec.action_space.shape != () else actions[:, 0]).tolist()
        if self._spec.reals:
            listed = list(map(self._records.as_json, listed))
        agents = [self._agents[slot] for slot in slots.tolist()]
        extra = {"play_forced": self._shared.skip_forced, "max_moves": most}

        def body(part: slice) -> dict[str, Any]:
            return {"actions": listed[part], "agents": agents[part], **extra}

        self._take_views(out, ACT_BATCH, slots, body, most)

    def _play_forced(self, out: Buffers, slots: np.ndarray) -> None:
        """Plays those that the server has left, as it may."""
        while self._shared.skip_forced and (forced := self._writer(out).forced(slots.tolist())):
            slots = np.array(list(forced))
            self._act(out, slots, np.array(list(forced.values())))

    def _take_views(
        self, out: Buffers, kind: str, slots: np.ndarray, body: Body, most_moves: int
    ) -> None:
        size = self._records.size
        try:
            answers = self._ask(kind, slots, body, size)
        except KeyboardInterrupt:
            self._give_up(slots.tolist(), "Ctrl+C came before the game's answer.")
            raise
        for process, asked, data in answers:
            try:
                self._write(out, asked.tolist(), data, most_moves)
            except Violation:
                with self._blaming(process, asked, kind):
                    raise
                continue
            self._shared.has_worked = True
            if most_moves and (infos := process.connection and process.connection.infos):
                for info, is_live in zip(infos, self._is_live[asked].tolist(), strict=True):
                    self._shared.sums.add(info, not is_live)
            if process.crashes_in_a_row and not self._is_live[asked].all():
                process.crashes_in_a_row = 0

    def _write(self, out: Buffers, slots: list[int], data: bytes, most_moves: int) -> None:
        if (faulty := self._writer(out).write(slots, data, most_moves)) is not None:
            size = self._records.size
            self._records.read_view(data[faulty * size :][:size], most_moves)
            raise Violation("sent a record that cannot be read. See docs/protocol.md.")

    def _writer(self, out: Buffers) -> batches.RecordWriter:
        if self._out is not out:
            codec, rows = self._shared.codec, batches.Rows(out, self._spec)
            fields = [(name, *codec.bounds[name]) for name in codec.field_names.values()]
            limits = MAX_DECISIONS, MAX_REWARD, LARGEST_FLOAT32, self._spec.max_decisions
            self._native = batches.RecordWriter(self, rows, fields, len(codec.game.stats), limits)
            self._out = out
        return self._native

    def _parts(self, slots: np.ndarray) -> list[tuple[Process, slice]]:
        """Each process that has any of these slots, which are in order, and their places."""
        edges = slots.searchsorted(self._starts).tolist()
        parts = zip(self._running, map(slice, edges, edges[1:]), strict=True)
        return [(process, part) for process, part in parts if part.start < part.stop]

    def _ask(
        self, kind: str, slots: np.ndarray, body: Body, record_bytes: int
    ) -> list[tuple[Process, np.ndarray, bytes]]:
        """Asks the processes at once. Returns those that answered, their slots and their bytes."""
        asked = [(each, part) for each, part in self._parts(slots) if each.connection]
        waiting: dict[Connection, tuple[Process, np.ndarray]] = {}
        may_refuse = False
        for process, part in asked:
            connection = process.connection
            assert connection is not None
            request = body(part)
            may_refuse = bool(request.get("options"))
            with self._blaming(process, slots[part], kind):
                connection.wait()  # Ctrl+C may have left a reply unread.
                connection.send_batch(kind, slots[part].tolist(), record_bytes, **request)
                waiting[connection] = process, slots[part]
        answering = dict(waiting)
        while waiting:
            ready = with_output(waiting, POLL_SECONDS)
            for connection, (process, own) in list(waiting.items()):
                with self._blaming(process, own, kind, may_refuse):
                    connection.advance(connection in ready)
                if not connection.pending:
                    del waiting[connection]
        return [(p, own, each.payload) for each, (p, own) in answering.items() if p.connection]

    @contextmanager
    def _blaming(
        self, process: Process, asked: np.ndarray, kind: str, may_refuse: bool = False
    ) -> Iterator[None]:
        """A fault of the process ends it, and truncates the games that it was playing."""
        connection = process.connection
        assert connection is not None
        try:
            yield
            return
        except (Violation, HarnessError) as fault:
            if may_refuse and isinstance(fault, Refused):
                raise
            error = connection.as_crash(fault, kind)
        self._give_up([n for n, own in enumerate(self.processes) if own is process], str(error))
        process.count_crash(error, self._seeds[asked].tolist())

    def _give_up(self, slots: list[int], cause: str) -> None:
        """Each of these games is truncated by its next step."""
        for slot in slots:
            if self._is_live[slot]:
                self._is_live[slot], self._failures[slot] = False, cause


def _longest(states: Iterable[Any]) -> int:
    distinct = {id(state): state for state in states}.values()
    return max((len(ENCODE(state)) for state in distinct), default=1)


def _sliced(lists: Mapping[str, Sequence[Any]], part: slice) -> dict[str, Any]:
    return {name: values[part] for name, values in lists.items()}
