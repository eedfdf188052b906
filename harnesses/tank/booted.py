"""A bot that we have started, and the server on loopback that it alone joins.

The caller plays the rounds. A turn waits for the bot's intent, so a slow machine changes nothing.
"""

from __future__ import annotations

import contextlib
import json
import secrets
import socket
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from websockets.frames import DATA_OPCODES, Frame
from websockets.http11 import Request
from websockets.protocol import State
from websockets.server import ServerProtocol

from harnesses.child import CHUNK_BYTES, Child, readable
from harnesses.errors import Violation
from harnesses.launch import Launch
from harnesses.programs import Fault, Patience, how_it_ended
from harnesses.tank import messages
from harnesses.tank.messages import Message, Report, ServerSettings
from harnesses.tank.rows import BOT, INTENT

#: The time to start and join, in which a bot may be compiled.
STARTUP_SECONDS = 60.0
#: The wait for an intent before the turn is skipped, and the silence that forfeits the game.
TURN_SECONDS, SILENCE_SECONDS = 1.0, 5.0
#: The wait for an answer that a bot need not give: to a round's last tick, or when it is disabled.
COURTESY_SECONDS = 0.03
#: For a bot that has closed its connection to exit, and so say why.
EXIT_SECONDS = 2.0
POLL_SECONDS = 0.1
LOOPBACK = "127.0.0.1"


class BootedBot:
    """After a fault it does nothing more: its process has ended, and `fault` says why."""

    def __init__(self, launch: Launch, timeout: float | None, patience: Patience) -> None:
        self._launch, self._silence, self._patience = launch, timeout or SILENCE_SECONDS, patience
        self._quiet = 0.0
        self._boot()

    def _boot(self) -> None:
        launch, self._secret = self._launch, secrets.token_urlsafe(16)
        self._listener = socket.create_server((LOOPBACK, 0))
        url = f"ws://{LOOPBACK}:{self._listener.getsockname()[1]}"
        variables = {**launch.environment, "SERVER_URL": url, "SERVER_SECRET": self._secret}
        try:
            self._child = Child(replace(launch, environment=variables))
        except BaseException:
            self._listener.close()
            raise
        self._booted_at = time.monotonic()
        self._socket: socket.socket | None = None
        self._has_joined = self._is_ready = self._has_answered = self._has_closed_stdout = False
        self._sent: Message = {}
        self._turn, self._quiet = 0, 0.0
        self.fault: str | None = None

    @property
    def ended(self) -> bool:
        return self._child.ended

    def start_game(self, bot_id: int, settings: ServerSettings) -> None:
        has_played = self._has_joined
        self._rounds, self._round, self._in_round, self._turn = settings.rounds, 0, False, 0
        self._totals: defaultdict[str, float] = defaultdict(float)
        with self._noting_faults():
            if not (
                has_played
                or self._wait_for(
                    "join", lambda: self._has_joined, STARTUP_SECONDS, self._booted_at
                )
            ):
                raise Fault("did not join the server in time")
            self._is_ready = False
            self._send(messages.game_started(bot_id, settings))
            if not self._wait_for(
                "ready", lambda: self._is_ready, messages.READY_SECONDS, time.monotonic()
            ):
                raise Fault("timed out: it did not say that it was ready")
        if self.fault and has_played:  # A bot may leave when its game has ended.
            self._boot()
            self.start_game(bot_id, settings)

    def _wait_for(self, task: str, is_done: Callable[[], bool], usual: float, since: float) -> bool:
        """It cannot join until it is listened to, so it gets some time however late that is."""
        limit = self._patience.limit(task, max(usual, self._silence))
        left = max(since + limit - time.monotonic(), min(TURN_SECONDS, limit))
        if in_time := self._wait(is_done, left):
            self._patience.note_answer(task, time.monotonic() - since)
        else:
            self._patience.note_hang(task)
        return in_time

    def see(self, report: Report) -> None:
        """Tells it of a turn, and of the start or the end of a round."""
        if self.ended:
            return
        with self._noting_faults():
            if not self._in_round:
                self._start_round(report)
            self._turn = report.turn - self._turns_before
            self._is_disabled = report.bot[BOT.index("energy")] == 0
            if report.took_part:
                # An intent that came late counts for the next turn, but is not this tick's answer.
                self._receive(0)
                self._has_answered = False
                if tick := messages.tick(report._replace(turn=self._turn), self._round, False):
                    self._send(tick)
            if report.score:
                self._end_round(report)

    def intent(self) -> tuple[Any, ...]:
        """Its answer to the last tick. With none, its last intent stands, as on the real server."""
        if self.ended:
            return tuple(INTENT.values())
        with self._noting_faults():
            silence, start = self._patience.limit("turn", self._silence), time.monotonic()
            seconds = COURTESY_SECONDS if self._is_disabled else min(TURN_SECONDS, silence)
            if self._wait(lambda: self._has_answered, seconds):
                self._patience.note_answer("turn", self._quiet + time.monotonic() - start)
                self._quiet = 0.0
            elif (quiet := self._quiet + seconds * (not self._is_disabled)) >= silence:
                self._patience.note_hang("turn")
                raise Fault(f"timed out: it gave no answer in {quiet:.3g} s")
            else:
                self._quiet = quiet
                self._send({"turnNumber": self._turn, "type": "SkippedTurnEvent"})
        if self._has_answered or self._sent:
            self._intent, self._sent = INTENT | self._sent, {}
        return tuple(self._intent.values())

    def close(self) -> None:
        self._child.end()
        self._close_sockets()

    def _close_sockets(self) -> None:
        self._listener.close()
        if self._socket:
            self._socket.close()

    def _start_round(self, report: Report) -> None:
        if self._round:
            self._wait(lambda: self._has_answered, COURTESY_SECONDS)
        self._round, self._in_round = self._round + 1, True
        # The official APIs start a bot on turn 1, and a game may open with random moves.
        self._turns_before = report.turn - 1
        self._intent, self._sent, self._quiet = dict(INTENT), {}, 0.0
        self._send({"roundNumber": self._round, "type": "RoundStartedEvent"})

    def _end_round(self, report: Report) -> None:
        self._in_round = False
        messages.add_round(self._totals, report)
        self._rank: int = report.rank if self._round == 1 else self._rank
        results = {"results": messages.results(self._totals, self._rank)}
        ended = {"roundNumber": self._round, "turnNumber": self._turn}
        self._send(ended | results | {"type": "RoundEndedEventForBot"})
        if self._round == self._rounds:
            self._send({"numberOfRounds": self._rounds, **results, "type": "GameEndedEventForBot"})

    @contextlib.contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except (Fault, OSError) as error:
            cause = str(error)
            if isinstance(error, OSError):
                self._close_sockets()
                self._child.wait(EXIT_SECONDS)
                code = self._child.process.poll()
                cause = "closed its connection" if code is None else how_it_ended(code)
            self.close()
            cause = str(Fault(": ".join([cause, *self._child.log()[-1:]])))
            self.fault = f"on turn {self._turn}, {cause}"

    def _wait(self, is_done: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not is_done():
            left = deadline - time.monotonic()
            self._receive(min(max(left, 0), POLL_SECONDS))
            if left <= 0:
                return is_done()
        return True

    def _receive(self, seconds: float) -> None:
        """Takes in whatever comes first. Its stdout is read only so that it can keep printing."""
        child, source = self._child, self._socket or self._listener
        waited = [source.fileno(), *([] if self._has_closed_stdout else [child.stdout.fileno()])]
        ready = readable(waited, seconds)
        if child.stdout.fileno() in ready:
            try:
                child.read(in_line=False)
            except Violation:
                self._has_closed_stdout = True
            child.unread.clear()
        if source.fileno() in ready:
            (self._read if self._socket else self._accept)()
        elif self._has_closed_stdout and not self._socket and child.process.poll() is not None:
            raise ConnectionError

    def _accept(self) -> None:
        self._socket = self._listener.accept()[0]
        self._socket.settimeout(self._silence)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        # A bot sends no origin, and a web page cannot leave it out.
        self._protocol = ServerProtocol(origins=[None], logger=messages.QUIET)
        self._session, self._parts = secrets.token_urlsafe(16), b""

    def _read(self) -> None:
        assert self._socket is not None
        protocol = self._protocol
        with contextlib.suppress(OSError):
            if data := self._socket.recv(CHUNK_BYTES):
                protocol.receive_data(data)
                for event in protocol.events_received():
                    self._handle(event)
                self._flush()
                if protocol.state in (State.CONNECTING, State.OPEN) and not protocol.handshake_exc:
                    return
        if self._has_joined:
            raise ConnectionError
        # A bot may try the port before it joins.
        self._socket.close()
        self._socket = None

    def _handle(self, event: Any) -> None:
        if isinstance(event, Request):
            self._protocol.send_response(self._protocol.accept(event))
            if self._protocol.state is State.OPEN:
                self._send(messages.handshake(self._session))
        elif isinstance(event, Frame) and event.opcode in DATA_OPCODES:
            self._parts += event.data
            if event.fin:
                text, self._parts = self._parts, b""
                try:
                    self._take(messages.read_message(text))
                except ValueError as error:
                    raise Fault(f"sent a message that was refused ({error})") from None

    def _take(self, message: Any) -> None:
        if not self._has_joined:
            messages.check_handshake(message, self._session, self._secret)
            if message.is_droid:
                raise Fault("is a droid, which the env does not have")
            self._has_joined = True
            self._listener.close()
        elif isinstance(message, messages.BotReady):
            self._is_ready = True
        elif isinstance(message, messages.BotIntent):
            self._sent, self._has_answered = self._sent | messages.fields_of(message), True

    def _send(self, message: Message) -> None:
        if self._protocol.state is not State.OPEN:
            raise ConnectionError
        self._protocol.send_text(json.dumps(message, separators=(",", ":")).encode())
        self._flush()

    def _flush(self) -> None:
        assert self._socket is not None
        self._socket.sendall(b"".join(self._protocol.data_to_send()))
