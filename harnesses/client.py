"""One game, played a call at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any, Self

from harnesses.connection import (
    RESAMPLE,
    RESTORE,
    SEED_LIMIT,
    SNAPSHOT,
    Connection,
    Message,
    shut_down,
)
from harnesses.declaration import Declaration
from harnesses.errors import HarnessError, Violation, quote
from harnesses.launch import DEFAULT_TIMEOUT_SECONDS, Command, plan_launch
from harnesses.records import as_json
from harnesses.view import View, read_observation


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

    @classmethod
    def over(cls, connection: Connection) -> Self:
        """The client of a game that has been started already."""
        client = cls.__new__(cls)
        connection.wait()
        client.connection, client.game = connection, connection.game
        return client

    def reset(self, seed: int = 0, options: Mapping[str, Any] | None = None) -> View:
        """Starts a new game."""
        if type(seed) is not int or not 0 <= seed < 1 << 64:
            raise HarnessError(f"seed is {seed!r}. Use a whole number from 0 to 2**64 - 1.")
        seeds = {"seed": seed % (1 << 31), "full_seed": str(seed)}
        return self._view_after("reset", **seeds, options=dict(options or {}))

    def view(self) -> View:
        """The position. If no game has been started, that of a new one with seed 0."""
        if self.connection.view is None:
            self.reset()
        return self._view_after("view")

    def act(self, action: Any) -> View:
        """Plays one of `view.legal` for the seat to act."""
        view, action = self._live_view("act"), _plain(action)
        if self.game.continuous:  # A bot gives its discrete and continuous parts apart.
            action = as_json(self.game, flat) if _fits(flat := _flat(action), self.game) else action
        ends_turn = action is not None and action == self.game.end_turn
        if not ends_turn and action not in view.legal:
            raise HarnessError(f"The action {quote(action)} is not legal. Pick one of view.legal.")
        return self._view_after("act", seat=view.seat, action=action)

    def end_turn(self) -> View:
        if self.game.end_turn is None:
            raise HarnessError(f"{self.game.name} declares no end_turn action. Use act.")
        return self.act(self.game.end_turn)

    def suggest(self, agent: str) -> Any:
        """What one of `game.agents` would play for the seat to act."""
        if agent not in self.game.agents:
            known = ", ".join(self.game.agents) or "none"
            raise HarnessError(f"{self.game.name} has no agent {agent!r}. It declares: {known}.")
        self.connection.ask("suggest", seat=self._live_view("suggest").seat, agent=agent)
        return self.connection.suggestion

    def snapshot(self) -> Any:
        """The whole game as a JSON value, hidden parts and all."""
        self._require(SNAPSHOT)
        if self.connection.view is None:
            raise HarnessError("No game has started. Call reset before snapshot.")
        self.connection.ask(SNAPSHOT)
        return self.connection.states[0]

    def restore(self, state: Any, seed: int | None = None) -> View:
        """Goes back to a snapshot. With a seed, what the seat to act cannot see is drawn anew."""
        self._require(SNAPSHOT if seed is None else RESAMPLE)
        if seed is not None and (type(seed) is not int or not 0 <= seed < SEED_LIMIT):
            raise HarnessError(f"seed is {seed!r}. Use a whole number from 0 to 2**31 - 1.")
        self.connection.ask(RESTORE, state=state, **({} if seed is None else {"seed": seed}))
        return self._view_after("view")

    def shutdown(self) -> None:
        """Ends the game's process and all that it started. It never raises."""
        shut_down([self.connection])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()

    def _require(self, offer: str) -> None:
        if offer not in self.connection.offers:
            raise HarnessError(f'{self.game.name} does not offer "{offer}". See docs/protocol.md.')

    def _live_view(self, kind: str) -> View:
        self.connection.wait()  # Ctrl+C may have left a reply unread.
        if (view := self.connection.view) is None or view.over:
            raise HarnessError(f"No game is under way. Call reset before {kind}.")
        return view

    def _view_after(self, kind: str, **body: Any) -> View:
        self.connection.ask(kind, **body)
        view = self.connection.view
        assert view is not None
        try:
            view.observation = read_observation(view, self.game)
        except Violation as violation:
            raise self.connection.fail(violation) from None
        return view


def _flat(action: Any) -> list[Any]:
    return (
        [each for part in action for each in _flat(part)] if isinstance(action, list) else [action]
    )


def _fits(numbers: list[Any], game: Declaration) -> bool:
    count = len(game.components)
    is_whole = all(type(each) is int for each in numbers[:count])
    return is_whole and len(numbers) == count + len(game.continuous)


def _plain(action: Any) -> Any:
    """NumPy's numbers and arrays as Python's."""
    if isinstance(action, list | tuple):
        return [_plain(each) for each in action]
    return action.tolist() if hasattr(action, "tolist") else action
