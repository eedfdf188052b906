"""Listens for bots, and plays the games."""

from __future__ import annotations

import asyncio
import json
import logging
import secrets
from collections.abc import Callable
from itertools import count
from typing import Any

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from envs.errors import SparringError
from evaluation.tank_server import messages
from evaluation.tank_server.game import Game, Played
from evaluation.tank_server.guest import Guest
from evaluation.tank_server.settings import ServerSettings

#: The silence after an aborted game, in which a bot's watchdog can notice.
ABORT_SECONDS = 5.0
CLOSE_SECONDS = 2
MAX_NAME_LENGTH = 30
MAX_REASON_LENGTH = 100

# The library would log a traceback for each connection that is not a WebSocket.
QUIET = logging.Logger("tank_server", logging.CRITICAL)


class Server:
    def __init__(
        self, settings: ServerSettings, on_round: Callable[[Played], None] = lambda _: None
    ) -> None:
        self._settings, self._on_round = settings, on_round
        self._guests: list[Guest] = []
        self._joined = asyncio.Event()
        self.aborted_games = 0

    async def run(self, on_listening: Callable[[str], None]) -> None:
        """Gives `on_listening` its URL, plays the games, and says goodbye to the bots."""
        settings = self._settings
        try:
            listener = await serve(
                self._host,
                settings.host,
                settings.port,
                origins=[None],  # A bot sends none, and a web page cannot leave it out.
                compression=None,
                close_timeout=CLOSE_SECONDS,
                logger=QUIET,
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
            while len(self._guests) < settings.bots:
                self._joined.clear()
                await self._joined.wait()
            guests = self._guests[: settings.bots]
            game = Game(settings, guests, None if number else settings.abort_at_turn)
            if not await game.play(seeds, self._on_round):
                self.aborted_games += 1
                if not all(guest.gone for guest in guests):
                    await asyncio.sleep(ABORT_SECONDS)

    async def _host(self, socket: ServerConnection) -> None:
        guest = None
        try:
            guest = await self._admit(socket)
            self._guests.append(guest)
            self._joined.set()
            async for text in socket:
                guest.hear(_read(text))
        except ConnectionClosed:
            pass
        except ValueError as error:
            await socket.close(CloseCode.POLICY_VIOLATION, str(error)[:MAX_REASON_LENGTH])
        finally:
            if guest:
                guest.leave()
                self._guests.remove(guest)

    async def _admit(self, socket: ServerConnection) -> Guest:
        session, secret = secrets.token_urlsafe(16), self._settings.secret
        await socket.send(json.dumps(messages.handshake(session)))
        hello = _read(await socket.recv())
        if hello.get("type") != "BotHandshake":
            raise ValueError("This test server takes bots only")
        if hello.get("sessionId") != session:
            raise ValueError("Missing session id")
        if secret and not secrets.compare_digest(
            json.dumps(hello.get("secret")), json.dumps(secret)
        ):
            raise ValueError("Invalid secret")
        name = "".join(filter(str.isprintable, str(hello.get("name"))))[:MAX_NAME_LENGTH]
        return Guest(socket, name, hello.get("isDroid") is True)


def _read(text: str | bytes) -> dict[str, Any]:
    try:
        message = json.loads(text)
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        raise ValueError("A message must be a JSON object")
    return message
