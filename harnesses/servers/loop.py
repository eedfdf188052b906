"""The loop of a server that is written in Python."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from typing import Any, Protocol

from harnesses.command import SUCCESS
from harnesses.declaration import PROTOCOL

ENCODE = json.JSONEncoder(separators=(",", ":")).encode


class Game(Protocol):
    """A ValueError from any of these refuses the request, and must leave the game as it was."""

    def declare(self) -> dict[str, Any]: ...

    def reset(self, seed: int, options: Mapping[str, Any]) -> None: ...

    def view(self) -> dict[str, Any]: ...

    def text(self) -> str: ...

    def act(self, action: Any) -> None: ...

    def suggest(self, agent: str) -> Any: ...


def serve(game: Game) -> int:
    """Answers requests until it is told to shut down or its input ends."""
    server = Server(game)
    # Whatever else prints, in Python or in C++, goes to the log and not among the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    for line in sys.stdin.buffer:
        if line.strip():
            replies.write(ENCODE(server.answer(line)).encode() + b"\n")
            replies.flush()
        if server.done:
            break
    return SUCCESS


class Server:
    def __init__(self, game: Game) -> None:
        self.game, self.started, self.done = game, False, False

    def answer(self, line: bytes) -> dict[str, Any]:
        request: Any = None
        try:
            request = json.loads(line)
            return {"id": request["id"], "ok": True, **self._handle(request)}
        except ValueError as error:
            message = str(error)
        except (KeyError, TypeError) as error:
            message = f"the request is malformed ({type(error).__name__}: {error})"
        asked = request.get("id") if isinstance(request, dict) else None
        return {"id": asked, "ok": False, "error": {"message": message}}

    def _handle(self, request: Mapping[str, Any]) -> dict[str, Any]:
        game = self.game
        match request["type"]:
            case "act" | "view" | "suggest" if not self.started:
                raise ValueError("no game has started, so reset first")
            case "act":
                game.act(request["action"])
                return {"view": game.view()}
            case "suggest":
                return {"action": game.suggest(request["agent"])}
            case "reset":
                seed = int(request.get("full_seed") or request["seed"])
                game.reset(seed, request.get("options") or {})
                self.started = True
                return {"view": game.view()}
            case "view":
                return {"view": game.view() | {"text": game.text()}}
            case "hello":
                return {"game": {"protocol": PROTOCOL, **game.declare()}}
            case "shutdown":
                self.done = True
                return {}
            case other:
                raise ValueError(f"there is no request of type {other!r}")
