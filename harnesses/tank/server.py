"""A Tank Royale server over our simulator, for bots to be tried on without Java."""

from __future__ import annotations

import asyncio
import contextlib
import json
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from _sparring_native import tank as native
from websockets.asyncio.server import ServerConnection, broadcast, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from harnesses.errors import SparringError
from harnesses.tank import messages
from harnesses.tank.messages import EXPERT, SAMPLE_BOTS, Message, Report, ServerSettings
from harnesses.tank.rows import INTENT

#: The silence after an aborted game, in which a bot's watchdog can notice.
ABORT_SECONDS = 5.0
ROUND_GAP_SECONDS, CLOSE_SECONDS = 0.03, 2
MAX_NAME_LENGTH = 30
#: WebSocket's limit on the reason for closing.
MAX_REASON_BYTES = 123
#: A bot that has left this many bytes unread is cut off.
MAX_UNREAD = 1 << 24


class RemoteBot:
    """A connected bot."""

    def __init__(self, socket: ServerConnection, name: str, droid: bool) -> None:
        self._socket, self.name, self.droid = socket, name, droid
        self.gone = False
        #: Each is also set once the bot has gone, so that nothing waits for it.
        self.ready, self.answered = asyncio.Event(), asyncio.Event()
        self._intent: Message | None = None

    def send(self, message: Message) -> None:
        """It never waits, so a bot that does not read holds nobody up."""
        if self._socket.transport.get_write_buffer_size() > MAX_UNREAD:
            self._socket.transport.abort()
        elif not self._socket.transport.is_closing():
            broadcast([self._socket], json.dumps(message, separators=(",", ":")))

    def receive(self, message: Any) -> None:
        if isinstance(message, messages.BotReady):
            self.ready.set()
        elif isinstance(message, messages.BotIntent):
            # Only a second intent within one turn is merged with the one before it.
            self._intent = (self._intent or {}) | messages.fields_of(message)
            self.answered.set()

    def take_intent(self) -> Message | None:
        intent, self._intent = self._intent, None
        if not self.gone:
            self.answered.clear()
        return intent

    def leave(self) -> None:
        self.gone = True
        self.ready.set()
        self.answered.set()


@dataclass(frozen=True)
class RoundResult:
    """Each list is by bot: those that joined, in order, and then the opponents."""

    names: list[str]
    turns: int
    scores: list[float]
    ranks: list[int]
    skipped: list[int]


class Game:
    """As on the real server, no message tells a bot of a death or of an abort."""

    def __init__(
        self, settings: ServerSettings, remotes: Sequence[RemoteBot], abort_at: int | None
    ) -> None:
        self._settings, self._abort_at = settings, abort_at
        self._remotes = dict(enumerate(remotes, 1))
        self._opponents = dict(enumerate(settings.opponents, len(remotes) + 1))
        self._ids = [*self._remotes, *self._opponents]
        self._totals: dict[int, defaultdict[str, float]] = {
            each: defaultdict(float) for each in self._ids
        }
        self._order: list[int] = []
        #: By id. They learn from round to round.
        self._experts: dict[int, Any] = {}

    async def play(self, seeds: Iterator[int], record: Callable[[RoundResult], None]) -> bool:
        """Returns whether it reached its end."""
        for bot_id, remote in self._remotes.items():
            remote.ready.clear()
            remote.send(messages.game_started(bot_id, self._settings))
        await _all_set((remote.ready for remote in self._remotes.values()), messages.READY_SECONDS)
        if not all(remote.ready.is_set() for remote in self._remotes.values()):
            return False
        for number in range(1, self._settings.rounds + 1):
            if (played := await self._play_round(number, next(seeds))) is None:
                return False
            record(played)
        self._announce("GameEndedEventForBot", numberOfRounds=self._settings.rounds)
        return True

    async def _play_round(self, number: int, seed: int) -> RoundResult | None:
        remotes, pace = self._remotes, self._settings.turns_per_second
        timeout = self._settings.turn_timeout_ms / 1000
        engine = native.Round(self._settings.setup(), seed)
        for bot_id in self._ids:
            engine.add_at_random(bot_id in remotes and remotes[bot_id].droid)
        samples = {
            bot_id: self._opponent(engine, bot_id, name, seed)
            for bot_id, name in self._opponents.items()
        }
        skipped = dict.fromkeys(self._ids, 0)
        for remote in remotes.values():
            remote.take_intent()
            remote.send({"roundNumber": number, "type": "RoundStartedEvent"})
        while True:
            engine.play_turn()
            living = self._send_ticks(engine, number)
            if engine.over:
                break
            # The real server too starts a turn's timeout after the pause that paces it.
            await asyncio.sleep(1 / pace if pace > 0 else 0)
            await _all_set((remotes[each].answered for each in remotes if each in living), timeout)
            if engine.turn == self._abort_at or all(remote.gone for remote in remotes.values()):
                return None
            for bot_id in living:
                if bot_id in samples:
                    engine.intend(bot_id, samples[bot_id].answer(engine, bot_id))
                elif (intent := remotes[bot_id].take_intent()) is not None:
                    row: Any = tuple((INTENT | intent).values())
                    engine.intend(bot_id, row)
                else:
                    skipped[bot_id] += 1
                    remotes[bot_id].send({"turnNumber": engine.turn, "type": "SkippedTurnEvent"})
        for bot_id, expert in self._experts.items():
            expert.answer(engine, bot_id)  # It learns from the last turn too.
        self._add_scores(engine)
        self._announce("RoundEndedEventForBot", roundNumber=number, turnNumber=engine.turn)
        if number < self._settings.rounds:
            # An answer to the last tick belongs to no turn. This keeps it out of the next round.
            await asyncio.sleep(min(timeout, ROUND_GAP_SECONDS))
        return RoundResult(
            [*(remote.name for remote in remotes.values()), *self._opponents.values()],
            engine.turn,
            [engine.score(each)["total"] for each in self._ids],
            [engine.rank(each) for each in self._ids],
            list(skipped.values()),
        )

    def _opponent(self, engine: Any, bot_id: int, name: str, seed: int) -> Any:
        if name != EXPERT:
            return engine.sample_bot(bot_id, SAMPLE_BOTS.index(name))
        return self._experts.setdefault(bot_id, native.Expert(seed, bot_id - 1))

    def _send_ticks(self, engine: Any, number: int) -> list[int]:
        """Returns the ids of the living."""
        rows = engine.bots()
        for row in rows:
            if remote := self._remotes.get(row[0]):
                report = Report(*engine.report(row[0]))
                if tick := messages.tick(report, number, remote.droid):
                    remote.send(tick)
        return [bot_id for bot_id, energy, *_ in rows if energy >= 0]

    def _add_scores(self, engine: Any) -> None:
        for bot_id, totals in self._totals.items():
            messages.add_round(totals, Report(*engine.report(bot_id)))
        # The rank that the real server reports is the bot's place in round 1, all game long.
        self._order = self._order or sorted(self._ids, key=engine.rank)

    def _announce(self, kind: str, **fields: int) -> None:
        for bot_id, remote in self._remotes.items():
            results = messages.results(self._totals[bot_id], self._order.index(bot_id) + 1)
            remote.send({**fields, "results": results, "type": kind})


async def _all_set(events: Iterable[asyncio.Event], seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for event in events:
                await event.wait()


class Server:
    def __init__(
        self, settings: ServerSettings, on_round: Callable[[RoundResult], None] = lambda _: None
    ) -> None:
        self._settings, self._on_round = settings, on_round
        self._remotes: list[RemoteBot] = []
        self._joined = asyncio.Event()
        self.aborted_games = 0

    async def run(self, on_listening: Callable[[str], None]) -> None:
        """Gives `on_listening` its URL, plays the games, and says goodbye to the bots."""
        settings = self._settings
        try:
            listener = await serve(
                self._serve_bot,
                settings.host,
                settings.port,
                origins=[None],  # A bot sends none, and a web page cannot leave it out.
                compression=None,
                close_timeout=CLOSE_SECONDS,
                logger=messages.QUIET,
            )
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise SparringError(
                f"Cannot listen on {settings.host}:{settings.port} ({cause}). Use another --host "
                "or --port."
            ) from None
        async with listener:
            host, port, *_ = next(iter(listener.sockets)).getsockname()
            on_listening(f"ws://[{host}]:{port}" if ":" in host else f"ws://{host}:{port}")
            await self._play_games()

    async def _play_games(self) -> None:
        settings, seeds = self._settings, count(self._settings.seed)
        for number in range(settings.games):
            while len(self._remotes) < settings.bots:
                self._joined.clear()
                await self._joined.wait()
            remotes = self._remotes[: settings.bots]
            game = Game(settings, remotes, None if number else settings.abort_at_turn)
            if not await game.play(seeds, self._on_round):
                self.aborted_games += 1
                if not all(remote.gone for remote in remotes):
                    await asyncio.sleep(ABORT_SECONDS)

    async def _serve_bot(self, socket: ServerConnection) -> None:
        remote = None
        try:
            remote = await self._admit(socket)
            self._remotes.append(remote)
            self._joined.set()
            async for text in socket:
                remote.receive(messages.read_message(text))
        except ConnectionClosed:
            pass
        except ValueError as error:
            reason = str(error).encode()[:MAX_REASON_BYTES].decode(errors="ignore")
            await socket.close(CloseCode.POLICY_VIOLATION, reason)
        finally:
            if remote:
                remote.leave()
                self._remotes.remove(remote)

    async def _admit(self, socket: ServerConnection) -> RemoteBot:
        session, secret = secrets.token_urlsafe(16), self._settings.secret
        await socket.send(json.dumps(messages.handshake(session)))
        hello = messages.read_message(await socket.recv())
        messages.check_handshake(hello, session, secret)
        name = "".join(filter(str.isprintable, str(hello.name)))[:MAX_NAME_LENGTH]
        return RemoteBot(socket, name, bool(hello.is_droid))
