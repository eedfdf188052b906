"""The bot's connection, on the official `robocode-tank-royale` package.

The package does the handshake, and reads and writes every message. Its own `start()` is not used:
it never returns once a connection is lost, and it hands each tick to a second thread.
"""

from __future__ import annotations

import asyncio
import contextlib
import sys
from collections.abc import Callable
from typing import Any

from robocode_tank_royale.bot_api import BaseBot, BotInfo, events
from robocode_tank_royale.bot_api.bot_exception import BotException
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from envs.errors import SparringError, one_line
from training.tank_bot.address import Address
from training.tank_bot.folder import describe_bot
from training.tank_bot.player import Player

#: How often a silent connection looks up to see whether it should stop.
POLL_SECONDS = 0.2
GOODBYES = (CloseCode.NORMAL_CLOSURE, CloseCode.GOING_AWAY)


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

    async def play(self, silence: float, stopping: Callable[[], bool]) -> None:
        """Until the server says goodbye or `stopping()`. Any other ending is a SparringError."""
        link = self._internals
        link._ws_loop = asyncio.get_running_loop()
        try:
            await link._connect()
        except BotException as error:
            raise self._address.unreachable(error.__cause__ or error) from None
        socket: Any = link.socket
        quiet = 0.0
        try:
            while not stopping():
                try:
                    async with asyncio.timeout(POLL_SECONDS):
                        message = await socket.recv()
                except TimeoutError:
                    if (quiet := quiet + POLL_SECONDS) >= silence:
                        self._player.hear_nothing()
                else:
                    quiet = 0
                    await self.handle(message)
        except ConnectionClosed as closed:
            self._check_goodbye(closed)
        finally:
            self._player.interrupt()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(socket.close(), 1)

    async def handle(self, message: str | bytes) -> None:
        link: Any = self._internals
        try:
            await link.web_socket_handler.process_message(message)
            heard = list(link.event_queue.events)
            self.clear_events()
            for event in heard:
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
