"""Serves our own 4X: the same games as `civ/Duel-v0` and `civ/FivePlayer-v0`."""

from __future__ import annotations

import binascii
import copy
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from harnesses import kinds
from harnesses.command import flag, parse_flags, run_command
from harnesses.connection import RESAMPLE, SNAPSHOT
from harnesses.errors import SparringError
from harnesses.servers.loop import serve, shallow_copy

MAPS = {"duel": "Duel", "five-player": "FivePlayer"}
END_TURN = "end_turn"
#: In a state, before the seed of a draw. Every other word but the first is a move.
REDRAWN = "r"


class CivGame:
    offers = (SNAPSHOT, RESAMPLE)

    def __init__(self, map_name: str, max_turns: int) -> None:
        try:
            from _sparring_native import civ
        except ImportError:
            raise SparringError(
                "The 4X is not built. Run: pip install . in Sparring's folder"
            ) from None
        self._name, self._rules, self._max_turns = map_name, getattr(civ, MAPS[map_name]), max_turns
        self._weights, self._seats = self._rules.weights, range(self._rules.seats)
        self._fortify = list(civ.order_names()).index("fortify")
        try:
            self.reset(0, {})
        except ValueError as error:  # The engine has its own limit on turns.
            raise SparringError(str(error)) from None

    def declare(self) -> dict[str, Any]:
        rules = self._rules
        field = {"shape": [len(rules.bounds)], "dtype": "uint8", "high": list(rules.bounds)}
        return {
            "name": f"Sparring's 4X ({self._name})",
            "seats": rules.seats,
            "observation": {rules.grid["field"]: field},
            "actions": list(rules.components),
            "depends_on": rules.depends_on,
            "grid": rules.grid,
            "agents": list(dict.fromkeys(("random", *rules.agents))),
            "stats": list(rules.stat_names),
            "end_turn": END_TURN,
            "max_decisions": rules.decision_cap,
        }

    def reset(self, seed: int, options: Mapping[str, Any]) -> None:
        if options:
            raise SparringError("it takes no options, so give the server its flags")
        self._take(self._rules(seed, max_turns=self._max_turns), str(seed))
        self._first_totals = self._read_totals([0.0] * self._rules.seats)

    def _take(self, game: Any, state: str) -> Self:
        #: The last snapshot, and the moves since.
        self._game, self._state, self._moves = game, state, list[list[int]]()
        self.legal, self.only, self.mask = game.legal, game.only, game.mask_bytes
        self.stats, self.suggest = game.stats, game.agent_action
        return self

    def act(self, action: Any) -> None:
        if action == END_TURN:
            self._end_turn()
        else:
            self._game.step(action)
            self._moves.append(action)

    def _end_turn(self) -> None:
        """Soldiers that wait fortify, and the heuristic makes any other choice."""
        game = self._game
        turn = game.seat, game.turn
        while not game.over and (game.seat, game.turn) == turn:
            pieces, orders, tiles = game.legal()
            if self._fortify in orders:
                self.act([pieces[0], self._fortify, tiles[0]])
            else:
                self.act(game.agent_action("heuristic"))

    def snapshot(self) -> str:
        if self._moves:
            _, orders, tiles = self._rules.components
            numbers = (
                (piece * orders + order) * tiles + tile for piece, order, tile in self._moves
            )
            self._state, self._moves = " ".join((self._state, *map("{:x}".format, numbers))), []
        return self._state

    def restore(self, state: str) -> None:
        (seed, *words), (_, orders, tiles) = state.split(), self._rules.components
        self.reset(int(seed), {})
        game = self._game
        for word in words:
            if word.startswith(REDRAWN):
                game = game.resampled(game.seat, int(word[1:]))
            else:
                rest, tile = divmod(int(word, 16), tiles)
                game.step([*divmod(rest, orders), tile])
        self._take(game, state)

    def clone(self) -> Self:
        return shallow_copy(self)._take(copy.copy(self._game), self.snapshot())

    def resampled(self, seed: int) -> Self:
        game = self._game.resampled(self.seat, seed)
        return shallow_copy(self)._take(game, f"{self.snapshot()} {REDRAWN}{seed}")

    def _read_totals(self, less: list[float]) -> list[float]:
        weights, totals = self._weights, self._game.totals
        return [sum(map(operator.mul, weights, totals(seat))) - less[seat] for seat in self._seats]

    @property
    def seat(self) -> int:
        return self._game.seat

    @property
    def turn(self) -> int:
        return self._game.turn

    @property
    def over(self) -> bool:
        return self._game.over

    def returns(self) -> list[float]:
        return self._read_totals(self._first_totals)

    def result(self) -> list[int]:
        return [self._game.outcome(seat) for seat in self._seats]

    def observation_bytes(self) -> bytes:
        return self._game.observation(self._game.seat)

    def observation(self) -> dict[str, str]:
        seen = binascii.b2a_base64(self.observation_bytes(), newline=False).decode()
        return {self._rules.grid["field"]: seen}

    def text(self) -> str:
        return self._game.text(self._game.seat)


@dataclass(frozen=True)
class Flags:
    """Serves our own 4X over JSON-Lines."""

    map: str = flag("duel", kinds.choice(*MAPS), "The game.", positional=True, variable="CP_MAP")
    max_turns: int = flag(
        200, kinds.count(1, 2**31 - 1), "After which the best score wins.", variable="CP_MAX_TURNS"
    )


def main() -> int:
    flags = parse_flags(Flags, "harnesses.servers.civ")
    return serve(CivGame(flags.map, flags.max_turns))


if __name__ == "__main__":
    run_command(main, uses_stdout=True)
