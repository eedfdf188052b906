"""The requests of the protocol and what their replies mean. Nothing here blocks."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from harnesses.connection import Connection, Message
from harnesses.declaration import PROTOCOL, Declaration, read_declaration
from harnesses.errors import HarnessError, Violation, quote
from harnesses.launch import Launch
from harnesses.view import View, read_view

SEED_BITS = 31


class Conversation(Connection):
    """Starts the game and says hello. Ask one thing, and call `advance` until it is answered."""

    game: Declaration

    def __init__(
        self, launch: Launch, on_notification: Callable[[Message], object] | None = None
    ) -> None:
        super().__init__(launch, on_notification)
        #: The answers so far: the position, and the last suggestion.
        self.view: View | None = None
        self.suggestion: Any = None
        self.send("hello", {"protocol": PROTOCOL})

    def ask_reset(self, seed: int, full_seed: int, options: Mapping[str, Any]) -> None:
        self.send("reset", {"seed": seed, "full_seed": str(full_seed), "options": dict(options)})

    def ask_view(self) -> None:
        self.send("view", {})

    def ask_act(self, action: Any) -> None:
        view = self._live_view("act")
        ends_turn = action is not None and action == self.game.end_turn
        if not ends_turn and action not in view.legal:
            raise HarnessError(f"The action {quote(action)} is not legal. Pick one of view.legal.")
        self.send("act", {"seat": view.seat, "action": action})

    def ask_suggest(self, agent: str) -> None:
        if agent not in self.game.agents:
            known = ", ".join(self.game.agents) or "none"
            raise HarnessError(f"{self.game.name} has no agent {agent!r}. It declares: {known}.")
        self.send("suggest", {"seat": self._live_view("suggest").seat, "agent": agent})

    def advance(self, has_output: bool = True) -> bool:
        """Whether the answer has now come."""
        kind = self.pending
        if (reply := self.poll(has_output)) is None:
            return False
        try:
            if kind == "hello":
                self.game = read_declaration(reply.get("game"))
            elif kind == "suggest":
                self.suggestion = reply.get("action")
                if self.suggestion not in self._live_view(kind).legal:
                    raise Violation(
                        f"suggested {quote(self.suggestion)}. Put one of view.legal in action."
                    )
            else:
                self.view = read_view(reply, self.game)
        except Violation as violation:
            self.pending = kind
            raise self.fail(violation) from None
        return True

    def _live_view(self, kind: str) -> View:
        if self.view is None or self.view.over:
            raise HarnessError(f"No game is under way. Call reset before {kind}.")
        return self.view
