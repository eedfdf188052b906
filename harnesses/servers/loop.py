"""The loop of a server that is written in Python."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from typing import Any, Protocol

from harnesses.command import SUCCESS
from harnesses.declaration import PROTOCOL
from harnesses.errors import one_line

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
    # Whatever else prints, in Python or in C++, goes to the log and not among the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    started = False
    for line in filter(bytes.strip, sys.stdin.buffer):
        reply: dict[str, Any] = {"id": None, "ok": False}
        try:
            request = json.loads(line)
            reply["id"] = request["id"]
            reply |= _answer(game, request, started)
            reply["ok"], started = True, started or request["type"] == "reset"
        except ValueError as error:
            reply["error"] = {"message": str(error)}
        except (KeyError, TypeError) as error:
            reply["error"] = {"message": f"the request is malformed ({one_line(error)})"}
        replies.write(ENCODE(reply).encode() + b"\n")
        replies.flush()
        if reply["ok"] and request["type"] == "shutdown":
            break
    return SUCCESS


def _answer(game: Game, request: Mapping[str, Any], started: bool) -> dict[str, Any]:
    match request["type"]:
        case "act" | "view" | "suggest" if not started:
            raise ValueError("no game has started, so reset first")
        case "act":
            game.act(request["action"])
            return {"view": game.view()}
        case "suggest":
            return {"action": game.suggest(request["agent"])}
        case "reset":
            seed = int(request.get("full_seed") or request["seed"])
            game.reset(seed, request.get("options") or {})
            return {"view": game.view()}
        case "view":
            return {"view": game.view() | {"text": game.text()}}
        case "hello":
            return {"game": {"protocol": PROTOCOL, **game.declare()}}
        case "shutdown":
            return {}
        case other:
            raise ValueError(f"there is no request of type {other!r}")
