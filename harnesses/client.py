"""One game, played a call at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any, Self

from harnesses.connection import SEED_BITS, Connection, Message, shut_down
from harnesses.errors import HarnessError, Violation
from harnesses.launch import DEFAULT_TIMEOUT_SECONDS, Command, plan_launch
from harnesses.view import View, observation_of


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
        self.connection = Connection(launch, on_notification)
        try:
            self.connection.wait()
        except BaseException:
            self.shutdown()
            raise
        self.game = self.connection.game

    def reset(self, seed: int = 0, options: Mapping[str, Any] | None = None) -> View:
        """Starts a new game."""
        if type(seed) is not int or not 0 <= seed < 1 << 64:
            raise HarnessError(f"seed is {seed!r}. Use a whole number from 0 to 2**64 - 1.")
        ask = self.connection.ask_reset
        return self._view_after(ask, seed % (1 << SEED_BITS), seed, options or {})

    def view(self) -> View:
        """The position. If no game has been started, that of a new one with seed 0."""
        if self.connection.view is None:
            self.reset()
        return self._view_after(self.connection.ask_view)

    def act(self, action: Any) -> View:
        """Plays one of `view.legal` for the seat to act."""
        return self._view_after(self.connection.ask_act, _plain(action))

    def end_turn(self) -> View:
        if self.game.end_turn is None:
            raise HarnessError(f"{self.game.name} declares no end_turn action. Use act.")
        return self.act(self.game.end_turn)

    def suggest(self, agent: str) -> Any:
        """What one of `game.agents` would play for the seat to act."""
        self._ask(self.connection.ask_suggest, agent)
        return self.connection.suggestion

    def shutdown(self) -> None:
        """Ends the game's process and all that it started. It never raises."""
        shut_down([self.connection])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()

    def _ask(self, ask: Callable[..., None], *arguments: Any) -> None:
        self.connection.wait()  # Ctrl+C may have left a reply unread.
        ask(*arguments)
        self.connection.wait()

    def _view_after(self, ask: Callable[..., None], *arguments: Any) -> View:
        self._ask(ask, *arguments)
        view = self.connection.view
        assert view is not None
        try:
            view.observation = observation_of(view, self.game)
        except Violation as violation:
            raise self.connection.fail(violation) from None
        return view


def _plain(action: Any) -> Any:
    """NumPy's numbers and arrays as Python's."""
    if isinstance(action, list | tuple):
        return [_plain(each) for each in action]
    return action.tolist() if hasattr(action, "tolist") else action
