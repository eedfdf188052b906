"""The bot's connection, on the official `robocode-tank-royale` package.

The package does the handshake, and reads and writes every message. Its own `start()` is not used:
it never returns once a connection is lost, and it hands each tick to a second thread.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import socket
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from robocode_tank_royale.bot_api import BaseBot, BotInfo, events
from robocode_tank_royale.bot_api.bot_exception import BotException
from websockets.exceptions import ConnectionClosed, InvalidURI
from websockets.frames import CloseCode
from websockets.uri import parse_uri

from harnesses.errors import SparringError, one_line
from harnesses.tank.messages import describe_bot
from harnesses.tank.player import Player

DEFAULT_URL = "ws://localhost:7654"
CONNECT_SECONDS = 5
#: How often a silent connection checks whether it should stop.
POLL_SECONDS = 0.2
#: How long a thread that saves may keep the GIL from a tick. Python's default is a whole turn.
SWITCH_SECONDS = 0.0003
GOODBYES = (CloseCode.NORMAL_CLOSURE, CloseCode.GOING_AWAY)


@dataclass(frozen=True)
class Address:
    """As text it leaves out the secret, and all of the URL that could hold one."""

    host: str
    port: int
    url: str = field(repr=False)
    secret: str | None = field(repr=False)

    @classmethod
    def find(cls, url: str | None, secret: str | None) -> Address:
        """As in the official package, the environment gives what is None."""
        url = os.environ.get("SERVER_URL", DEFAULT_URL) if url is None else url
        try:
            parts = parse_uri(url)
        except (InvalidURI, ValueError):
            raise SparringError(
                f"The server's URL is not a WebSocket address. Write it like {DEFAULT_URL}."
            ) from None
        secret = os.environ.get("SERVER_SECRET") if secret is None else secret
        return cls(parts.host, parts.port, url, secret)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def check(self) -> None:
        """Says that no server is there, without first waiting for torch to load."""
        try:
            socket.create_connection((self.host, self.port), CONNECT_SECONDS).close()
        except (OSError, UnicodeError) as error:
            raise self.unreachable(error) from None

    def unreachable(self, error: BaseException) -> SparringError:
        cause = getattr(error, "strerror", None) or type(error).__name__
        return SparringError(
            f"No Tank Royale server answers at {self} ({cause}). Start one, such as "
            "python -m evaluation.tank_server, or set --server-url."
        )


class Client(BaseBot):
    def __init__(self, player: Player, name: str, address: Address) -> None:
        about = describe_bot(name)
        info = BotInfo(name, about["version"], about["authors"], about["description"])
        super().__init__(info, address.url, address.secret)
        self._player, self._address = player, address

    def on_connected(self, event: Any) -> None:
        print(f"Connected to {self._address}. Waiting for a game.", file=sys.stderr)

    def on_connection_error(self, event: Any) -> None:
        """The package would print a traceback. `play` raises instead."""

    def on_game_started(self, event: events.GameStartedEvent) -> None:
        self._player.start_game(event.my_id, event.game_setup)

    def on_round_ended(self, event: events.RoundEndedEvent) -> None:
        self._player.end_round(event)

    def on_game_ended(self, event: events.GameEndedEvent) -> None:
        """The last tick may be missing, and the GUI may kill the bot at any moment from now."""
        self._player.end_game()

    async def play(self, silence: float, stopping: Callable[[], bool]) -> None:
        """Until the server says goodbye or `stopping()`. Any other ending is a SparringError."""
        link = self._internals
        link._ws_loop = asyncio.get_running_loop()
        try:
            await link._connect()
        except BotException as error:
            raise self._address.unreachable(error.__cause__ or error) from None
        web_socket: Any = link.socket
        quiet = 0.0
        try:
            while not stopping():
                try:
                    async with asyncio.timeout(POLL_SECONDS):
                        message = await web_socket.recv()
                except TimeoutError:
                    if (quiet := quiet + POLL_SECONDS) >= silence:
                        self._player.on_silence()
                else:
                    quiet = 0
                    await self.handle(message)
        except ConnectionClosed as closed:
            self._check_goodbye(closed)
        finally:
            self._player.interrupt()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(web_socket.close(), 1)

    async def handle(self, message: str | bytes) -> None:
        link: Any = self._internals
        try:
            await link.web_socket_handler.process_message(message)
            received = list(link.event_queue.events)
            self.clear_events()
            for event in received:
                if isinstance(event, events.SkippedTurnEvent):
                    self._player.skipped_turn()
                elif isinstance(event, events.TickEvent) and (intent := self._player.tick(event)):
                    self._send(*intent)
        except (SparringError, ConnectionClosed):
            raise
        except Exception as error:  # The package checks little, and fails in many ways.
            raise SparringError(
                f"{self._address} sent a message that cannot be read ({one_line(error)}). Check "
                "that it is a Tank Royale server of version 1."
            ) from None

    def _send(self, *intent: Any) -> None:
        self.target_speed, self.turn_rate, self.gun_turn_rate, self.radar_turn_rate = intent[:4]
        power, self.adjust_gun_for_body_turn, self.adjust_radar_for_body_turn = intent[4:7]
        self.adjust_radar_for_gun_turn, rescan, fire_assist = intent[7:]
        # `set_fire` leaves the last power standing if the gun is hot or the energy is short.
        self._internals.bot_intent.firepower = power
        self.set_fire_assist(fire_assist)
        if rescan:
            self.set_rescan()
        self._internals._send_intent()

    def _check_goodbye(self, closed: ConnectionClosed) -> None:
        frame = closed.rcvd
        if frame and frame.code in GOODBYES:
            print(f"{self._address} has closed the connection.", file=sys.stderr)
        elif (
            frame and frame.code == CloseCode.POLICY_VIOLATION and "secret" in frame.reason.lower()
        ):
            raise SparringError(
                f"{self._address} refused the bot's secret. Set SERVER_SECRET to one of the "
                "server's bot secrets."
            ) from None
        else:
            why = f" (code {frame.code})" if frame else ""
            raise SparringError(
                f"The connection to {self._address} was lost{why}. What the bot has learnt is "
                "saved. Check the server, and start the bot again."
            ) from None


def run_bot(
    player: Player, name: str, address: Address, silence: float, stopping: Callable[[], bool]
) -> None:
    """Connects, and plays as `Client.play` does."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        # The package takes over both streams, to show them in the GUI. This puts them back.
        with contextlib.redirect_stdout(sys.stdout), contextlib.redirect_stderr(sys.stderr):
            asyncio.run(Client(player, name, address).play(silence, stopping))
    finally:
        sys.setswitchinterval(interval)
