"""One game, played a call at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any, Self

from harnesses.connection import GLANCE_SECONDS, Message, shut_down, with_output
from harnesses.conversation import SEED_BITS, Conversation
from harnesses.errors import HarnessError, Violation
from harnesses.launch import DEFAULT_TIMEOUT_SECONDS, Command, plan_launch
from harnesses.observations import observation_of
from harnesses.view import View


def finish(conversation: Conversation) -> None:
    """Waits for the answer to what was last asked, if it has not come yet."""
    while conversation.pending:
        with_output([conversation], GLANCE_SECONDS)
        conversation.advance()


class Client:
    """Starts a game and speaks the protocol to it. Any violation ends it, with a HarnessError.

    Args:
        command: The program and its arguments, as a string or a list. Unset, our own 4X.
        cwd: The game's working directory.
        env_vars: Environment variables to add to ours.
        startup_timeout: The seconds that its first reply may take.
        reply_timeout: The seconds that each later one may take.
        on_notification: Called with each line that has no `id`.

    Attributes:
        game: What the game declared.
    """

    def __init__(
        self,
        command: Command | None = None,
        *,
        cwd: str | os.PathLike[str] | None = None,
        env_vars: Mapping[str, object] | None = None,
        startup_timeout: float = DEFAULT_TIMEOUT_SECONDS,
        reply_timeout: float = DEFAULT_TIMEOUT_SECONDS,
        on_notification: Callable[[Message], object] | None = None,
    ) -> None:
        launch = plan_launch(command, cwd, env_vars, startup_timeout, reply_timeout)
        self.conversation = Conversation(launch, on_notification)
        try:
            finish(self.conversation)
        except BaseException:
            self.shutdown()
            raise
        self.game = self.conversation.game

    def reset(self, seed: int = 0, options: Mapping[str, Any] | None = None) -> View:
        """Starts a new game."""
        if type(seed) is not int or not 0 <= seed < 1 << 64:
            raise HarnessError(f"seed is {seed!r}. Use a whole number from 0 to 2**64 - 1.")
        ask = self.conversation.ask_reset
        return self._view_after(ask, seed % (1 << SEED_BITS), seed, options or {})

    def view(self) -> View:
        """The position. If no game has been started, that of a new one with seed 0."""
        if self.conversation.view is None:
            self.reset()
        return self._view_after(self.conversation.ask_view)

    def act(self, action: Any) -> View:
        """Plays one of `view.legal` for the seat to act."""
        return self._view_after(self.conversation.ask_act, _plain(action))

    def end_turn(self) -> View:
        if self.game.end_turn is None:
            raise HarnessError(f"{self.game.name} declares no end_turn action. Use act.")
        return self.act(self.game.end_turn)

    def suggest(self, agent: str) -> Any:
        """What one of `game.agents` would play for the seat to act."""
        self._ask(self.conversation.ask_suggest, agent)
        return self.conversation.suggestion

    def shutdown(self) -> None:
        """Ends the game's process and all that it started. It never raises."""
        shut_down([self.conversation])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()

    def _ask(self, ask: Callable[..., None], *arguments: Any) -> None:
        finish(self.conversation)  # Ctrl+C may have left a reply unread.
        ask(*arguments)
        finish(self.conversation)

    def _view_after(self, ask: Callable[..., None], *arguments: Any) -> View:
        self._ask(ask, *arguments)
        view = self.conversation.view
        assert view is not None
        try:
            view.observation = observation_of(view, self.game)
        except Violation as violation:
            raise self.conversation.fail(violation) from None
        return view


def _plain(action: Any) -> Any:
    """NumPy's numbers and arrays as Python's."""
    if isinstance(action, list | tuple):
        return [_plain(each) for each in action]
    return action.tolist() if hasattr(action, "tolist") else action
