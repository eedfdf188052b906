"""One game on the native rules, in Kaggle's own terms: its observations and its actions."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from _sparring_native import orbit as native

from envs.checks import MAX_SEED
from envs.errors import SparringError, one_line, whole_number
from envs.orbit.deployed.observations import count_players, flatten, read_settings

MAX_SHIPS = 2**31 - 1
#: What goes wrong where a value has the wrong type or shape.
MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


class FatalAction(SparringError):
    """An action that makes Kaggle's engine raise. Most malformed ones it just ignores."""


class Landing(NamedTuple):
    fleet: int
    owner: int
    ships: int
    #: A planet's id, `native.OFF_BOARD` or `native.IN_SUN`.
    place: int


@dataclass
class Turn:
    """What happened in one step."""

    #: By seat: the (planet, ships) of each move that the game carried out.
    launches: list[list[tuple[int, int]]]
    landings: list[Landing]


class Game:
    """`Game.start(42)` is `make("orbit_wars", configuration={"seed": 42})`, to the bit."""

    def __init__(self, state: native.State) -> None:
        self.state = state

    @classmethod
    def start(
        cls, seed: int, players: int = 2, configuration: Mapping[str, Any] | None = None
    ) -> Game:
        seed = whole_number("The seed", seed, 0, MAX_SEED)
        try:
            return cls(native.State.start(seed, players, *read_settings(configuration)))
        except MALFORMED as error:
            raise SparringError(
                f"Cannot start a game of {players!r} players: {_cause(error)}. "
                "Use 2 or 4 players, and Kaggle's configuration."
            ) from None

    @classmethod
    def from_observation(
        cls,
        observation: Mapping[str, Any],
        players: int | None = None,
        configuration: Mapping[str, Any] | None = None,
    ) -> Game:
        """The game as a player sees it. It has no seed, so no new comets arrive in it."""
        try:
            players = players or count_players(observation)
            return cls(native.State.read(flatten(observation, players, configuration)))
        except MALFORMED as error:
            raise SparringError(
                f"Cannot read the observation: {_cause(error)}. Pass what Kaggle gives an agent."
            ) from None

    @property
    def over(self) -> bool:
        return self.state.over

    def copy(self) -> Game:
        return Game(self.state.copy())

    def observation(self) -> dict[str, Any]:
        """What every seat sees. Kaggle adds `player` and `remainingOverageTime`."""
        return self.state.observation()

    def scores(self) -> list[int]:
        """Each seat's ships, on planets and in flight."""
        return self.state.scores()

    def rewards(self) -> list[int]:
        """Kaggle's: 0 until the end, and then 1 for every seat that shares the most ships."""
        return [self.state.reward(seat) * self.over for seat in range(self.state.players)]

    def step(self, actions: Sequence[Any]) -> Turn:
        """Plays a list of `[planet, angle, ships]` for each seat. If it raises, nothing changes."""
        if self.over:
            raise SparringError("The game is over. Start another.")
        if not isinstance(actions, Sequence) or len(actions) != self.state.players:
            raise SparringError(f"A step takes {self.state.players} actions. Pass one a seat.")
        state = self.state.copy()
        sent = (launch_all(state, seat, action) for seat, action in enumerate(actions))
        launches = [[(planet, ships) for planet, _, ships in moves] for moves in sent]
        turn = Turn(launches, [Landing(*landing) for landing in state.advance()])
        self.state = state
        return turn


def launch_all(state: native.State, seat: int, action: Any) -> list[tuple[int, float, int]]:
    """Carries out a seat's moves in `state`, and returns those that the rules did not ignore."""
    sent = []
    for move in action if isinstance(action, list) else ():
        try:
            launch = _read_move(state, seat, move)
        except MALFORMED as error:
            raise FatalAction(
                f"Player {seat}'s move {move!r:.60} would crash Kaggle's engine "
                f"({one_line(error)}). Write a move as [planet, angle, ships]."
            ) from None
        try:
            if launch and state.launch(seat, *launch):
                sent.append(launch)
        except ValueError as error:
            raise SparringError(
                f"The native engine is full: {error}. Play this game with --engine official."
            ) from None
    return sent


def _read_move(state: native.State, seat: int, move: Any) -> tuple[int, float, int] | None:
    """None for a move that cannot apply. It raises exactly where Kaggle's engine would."""
    if len(move) != 3:
        return None
    source, angle, ships = move
    ships, planets = int(ships), range(state.planet_count)
    if source not in planets or not 0 < ships <= MAX_SHIPS:
        return None
    planet = planets.index(source)
    try:
        math.cos(angle)
    except MALFORMED:
        # The angle is looked at only once the launch is allowed.
        if state.launch(seat, planet, math.nan, ships):
            raise
        return None
    return planet, float(angle), ships


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"{error} is missing"
    return str(error) if isinstance(error, ValueError) else "a value has the wrong type or shape"
