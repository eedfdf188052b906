"""Plays one match."""

from __future__ import annotations

import random
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from _sparring_native import orbit as native

from envs.conformance import Difference
from envs.errors import SparringError
from envs.matches import OFFICIAL, Conditions, Match, Seat
from envs.orbit.conformance.games import compare_states
from envs.orbit.deployed.observations import GARRISON, OWNER, SHIPS
from envs.orbit.game import Game
from envs.orbit.matches.inspection import Inspector
from envs.orbit.matches.seating import Entrant, seated
from envs.orbit.matches.shadow import EnvShadow, shadowing
from envs.orbit.matches.turns import OVERAGE_SECONDS, Mover, take_turn
from envs.orbit.official import OfficialGame, global_seed


def play_match(env_id: str, agents: Sequence[Entrant], seed: int, conditions: Conditions) -> Match:
    """`agents` are by seat. One that forfeits stops moving and comes last, whatever it holds."""
    match = Match(seed, [Seat() for _ in agents])
    with ExitStack() as stack:
        table = Table(match, conditions)
        stack.enter_context(global_seed(seed))
        # An agent file's own seed must not give away the game's.
        rng, shared = random.Random(f"agents {seed}"), native.PythonRandom(seed)
        movers = [
            stack.enter_context(seated(agent, conditions, rng.getrandbits(32), shared))
            for agent in agents
        ]
        shadow = None
        if conditions.crosscheck:
            shadow = stack.enter_context(shadowing(env_id, agents, seed))
        _play_out(table, movers, shadow, conditions)
    return match


class Table:
    """The engine that decides a match, and beside it the other one if that is needed."""

    def __init__(self, match: Match, conditions: Conditions) -> None:
        self.match, players = match, len(match.seats)
        self._crosscheck = conditions.crosscheck
        self._inspector = Inspector(match.seats) if conditions.inspect else None
        self._official = self._native = None
        if conditions.engine == OFFICIAL or conditions.crosscheck:
            self._official = OfficialGame(match.seed, players)
        if conditions.engine != OFFICIAL or conditions.crosscheck or conditions.inspect:
            self._native = Game.start(match.seed, players)
        deciding = self._official if conditions.engine == OFFICIAL else self._native
        assert deciding is not None
        self.game: OfficialGame | Game = deciding
        self.observation = self.game.observation()
        self._compare()

    def step(self, actions: list[list[Any]]) -> None:
        turn = self._native.step(actions) if self._native else None
        if self._official:
            self._official.step(actions)
        before, self.observation = self.observation, self.game.observation()
        self.match.turns += 1
        if self._inspector and turn:
            self._inspector.watch(before, actions, turn, self.observation)
        self._compare()

    def note(self, difference: Difference | None) -> None:
        self.match.difference = self.match.difference or difference

    def _compare(self) -> None:
        if self._crosscheck and self._official and self._native:
            self.note(compare_states(self._official, self._native))


def _play_out(
    table: Table, movers: Sequence[Mover], shadow: EnvShadow | None, conditions: Conditions
) -> None:
    match = table.match
    overage = OVERAGE_SECONDS if conditions.overage is None else conditions.overage
    while not (table.game.over or match.difference):
        actions = [
            []
            if seat.forfeit
            else take_turn(move, {**table.observation, "player": index}, seat, overage)
            for index, (move, seat) in enumerate(zip(movers, match.seats, strict=True))
        ]
        if sum(seat.forfeit is None for seat in match.seats) < 2:
            break
        try:
            table.step(actions)
        except SparringError as error:
            match.failure = str(error)
            return
        if shadow and not any(seat.forfeit for seat in match.seats):
            table.note(shadow.follow(table.observation))
    if not match.difference:
        _rank(match.seats, table.observation)


def _rank(seats: Sequence[Seat], observation: dict[str, Any]) -> None:
    """Kaggle pays every seat that ties for the most ships as a winner. Here that is a draw."""
    ships = {index: 0 for index, seat in enumerate(seats) if not seat.forfeit}
    for rows, column in (("planets", GARRISON), ("fleets", SHIPS)):
        for row in observation[rows]:
            if row[OWNER] in ships:
                ships[row[OWNER]] += row[column]
    leaders = [index for index in ships if ships[index] == max(ships.values())]
    for index, seat in enumerate(seats):
        seat.outcome = int(len(leaders) == 1) if index in leaders else -1
