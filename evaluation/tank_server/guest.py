"""A connected bot."""

from __future__ import annotations

import asyncio
import json
from typing import Any

from websockets.asyncio.server import ServerConnection, broadcast

from evaluation.tank_server.messages import Message, read_intent

#: A bot that has left this many bytes unread is cut off.
MAX_UNREAD = 1 << 24


class Guest:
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

    def hear(self, message: dict[str, Any]) -> None:
        if message.get("type") == "BotReady":
            self.ready.set()
        elif message.get("type") == "BotIntent":
            # Only a second intent within one turn is merged with the one before it.
            self._intent = (self._intent or {}) | read_intent(message)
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
