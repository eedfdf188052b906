"""Serves a game of OpenSpiel (Lanctot et al., 2019), with its MCTS bot as the agent `mcts`."""

from __future__ import annotations

import binascii
import math
import random
import struct
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from harnesses import kinds
from harnesses.command import flag, parse_flags, run_command
from harnesses.connection import NOTHING_HIDDEN, RESAMPLE, SNAPSHOT
from harnesses.errors import SparringError, unknown
from harnesses.servers.loop import serve, shallow_copy

#: The values of OpenSpiel's own MCTS example.
EXPLORATION, ROLLOUTS, MEMORY_MB = 2.0, 1, 1000
BOT_SEED_BITS = 31
#: The games with secrets whose `resample_from_infostate` works at every move, and gives a state
#: that its own history leads to. Bridge's can hang or crash, so none is tried at the start.
RESAMPLED_GAMES = (
    *("bargaining", "blackjack", "colored_trails", "euchre", "hearts", "kuhn_poker"),
    *("leduc_poker", "oh_hell", "universal_poker"),
)


class OpenSpielGame:
    """Chance is drawn from the seed, and simultaneous moves are asked for one seat at a time."""

    def __init__(self, name: str, simulations: int) -> None:
        try:
            import pyspiel
        except ImportError:
            raise SparringError(
                "This server needs pyspiel, from the openspiel extra. "
                f"Run: {sys.executable} -m pip install open_spiel"
            ) from None
        self._spiel, self._name, self._simulations = pyspiel, name, simulations
        self._game = game = _load(pyspiel, name)
        kind, types = game.get_type(), pyspiel.GameType
        self._hidden = kind.information == types.Information.IMPERFECT_INFORMATION
        # Where something is hidden, a seat needs its memory of the game and not only the present.
        remembers = kind.provides_information_state_tensor
        if remembers and (self._hidden or not kind.provides_observation_tensor):
            self._tensor, self._shape = "information_state", game.information_state_tensor_shape()
        elif kind.provides_observation_tensor:
            self._tensor, self._shape = "observation", game.observation_tensor_shape()
        else:
            raise SparringError(
                f"{name} has no observation tensor to learn from. Choose another game."
            )
        self._seats = game.num_players()
        self._pack = struct.Struct(f"<{math.prod(self._shape)}f").pack
        self._seat_fields = [
            [int(seat == other) for other in range(self._seats)] for seat in range(self._seats)
        ]
        # The bot searches the true state, so it would cheat in a game with anything hidden.
        searchable = not self._hidden and kind.reward_model == types.RewardModel.TERMINAL
        self._agents = ["mcts"] if searchable else []
        self._cooperative = kind.utility == types.Utility.IDENTICAL
        self._state: Any = None
        self.offers = [SNAPSHOT]
        if not self._hidden or kind.short_name in RESAMPLED_GAMES:
            self.offers.append(RESAMPLE)
        if not self._hidden and kind.chance_mode == types.ChanceMode.DETERMINISTIC:
            self.offers.append(NOTHING_HIDDEN)

    def declare(self) -> dict[str, Any]:
        return {
            "name": self._name,
            "seats": self._seats,
            # Most of OpenSpiel's boards look the same from every seat, so the seat is shown too.
            "observation": {
                "state": {"shape": self._shape},
                "seat": {"shape": [self._seats], "dtype": "uint8", "high": 1},
            },
            "actions": self._game.num_distinct_actions(),
            "agents": self._agents,
            "max_decisions": max(self._game.max_game_length(), 1),
        }

    def reset(self, seed: int, options: Mapping[str, Any]) -> None:
        if options:
            raise SparringError(
                "it takes no options, so put them in the game's name: go(board_size=9)"
            )
        self._take(self._game.new_initial_state(), seed, 0, 0)

    def _take(self, state: Any, seed: int, draws: int, moves: int) -> Self:
        """Chance goes on from the seed's stream, of which `draws` numbers have been used."""
        self._state, self._seed, self._draws, self._moves = state, seed, draws, moves
        self._chance: random.Random | None = None
        self.seat = 0
        self._settle()
        return self

    def snapshot(self) -> str:
        return " ".join(map(str, (self._seed, self._draws, self._moves, *self._state.history())))

    def restore(self, state: str) -> None:
        seed, draws, moves, *history = map(int, state.split())
        played = self._game.new_initial_state()
        for action in history:
            if action not in played.legal_actions():
                raise SparringError(f"the state holds the illegal action {action}")
            played.apply_action(action)
        self._take(played, seed, min(draws, len(history)), moves)

    def clone(self) -> Self:
        twin = shallow_copy(self)
        twin._state, twin._chance = self._state.clone(), None
        return twin

    def resampled(self, seed: int) -> Self:
        if self._hidden and not self.over:
            # A stream of its own, or the cards to come would follow from those that were dealt.
            uniform = self._spiel.UniformProbabilitySampler(seed % (1 << BOT_SEED_BITS), 0.0, 1.0)
            state = self._state.resample_from_infostate(self.seat, uniform)
        else:
            state = self._state.clone()
        return shallow_copy(self)._take(state, seed, 0, self._moves)

    def act(self, action: Any) -> None:
        if action not in self._legal:
            raise SparringError(f"{action!r} is not a legal action")
        self._state.apply_action(int(action))
        self._moves += 1
        self._settle()

    def _settle(self) -> None:
        state = self._state
        while state.is_chance_node():
            if self._chance is None:
                self._chance = random.Random(self._seed)
                self._chance.choices((0,), k=self._draws)
            outcomes, chances = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(self._chance.choices(outcomes, chances)[0])
            self._draws += 1
        self.over = state.is_terminal()
        self._legal = [] if self.over else state.legal_actions()
        if not self.over:
            self.seat = state.current_player()

    @property
    def turn(self) -> int:
        return self._moves // self._seats

    def returns(self) -> list[float]:
        return list(self._state.returns())

    def stats(self) -> list[float]:
        return []

    def legal(self) -> list[int]:
        return self._legal

    def only(self) -> int | None:
        return self._legal[0] if len(self._legal) == 1 else None

    def mask(self) -> bytes:
        mask = bytearray((self._game.num_distinct_actions() + 7) // 8)
        for action in self._legal:
            mask[action >> 3] |= 1 << (action & 7)
        return bytes(mask)

    def _state_bytes(self) -> bytes:
        return self._pack(*getattr(self._state, f"{self._tensor}_tensor")(self.seat))

    def observation_bytes(self) -> bytes:
        return self._state_bytes() + bytes(self._seat_fields[self.seat])

    def observation(self) -> dict[str, Any]:
        packed = binascii.b2a_base64(self._state_bytes(), newline=False).decode()
        return {"state": packed, "seat": self._seat_fields[self.seat]}

    def result(self) -> list[int]:
        """Alone or as a team, a gain is a win. Otherwise the best return wins."""
        best = max(returns := self.returns())
        if self._seats == 1 or self._cooperative:
            return [(each > 0) - (each < 0) for each in returns]
        return [0 if best == min(returns) else 1 if each == best else -1 for each in returns]

    def text(self) -> str:
        if not self._hidden:
            return str(self._state)
        kind = self._game.get_type()
        if kind.provides_information_state_string:
            return self._state.information_state_string(self.seat)
        return self._state.observation_string(self.seat) if kind.provides_observation_string else ""

    def suggest(self, agent: str) -> int:
        if agent not in self._agents or self.over:
            raise SparringError(f"there is no agent {agent!r} that can move now")
        # Seeded anew each time, so that asking changes nothing.
        seed = random.Random(f"{self._seed} {self._moves}").getrandbits(BOT_SEED_BITS)
        rollouts = self._spiel.RandomRolloutEvaluator(ROLLOUTS, seed)
        bot = self._spiel.MCTSBot(
            self._game, rollouts, EXPLORATION, self._simulations, MEMORY_MB, True, seed, False
        )
        return bot.step(self._state)


def _load(pyspiel: Any, name: str) -> Any:
    known = pyspiel.registered_names()
    if (short := name.partition("(")[0]) not in known:
        raise unknown("OpenSpiel game", short, known)
    types = pyspiel.GameType
    try:
        game = pyspiel.load_game(name)
        if game.get_type().dynamics == types.Dynamics.SIMULTANEOUS:
            game = pyspiel.convert_to_turn_based(game)
    except (pyspiel.SpielError, LookupError, RuntimeError) as error:
        raise SparringError(
            f"Cannot load {name}: {str(error).strip()}. Correct its options."
        ) from None
    if game.get_type().dynamics != types.Dynamics.SEQUENTIAL:
        raise SparringError(
            f"{name} is a mean-field game, which has no seats. Choose another game."
        )
    if game.get_type().chance_mode == types.ChanceMode.SAMPLED_STOCHASTIC:
        raise SparringError(
            f"{name} draws its own chance, which no seed repeats. Choose another game."
        )
    return game


@dataclass(frozen=True)
class Flags:
    """Serves a game of OpenSpiel over JSON-Lines."""

    game: str = flag(
        "connect_four",
        kinds.text("GAME"),
        "Such as backgammon or go(board_size=9).",
        positional=True,
        variable="CP_GAME",
    )
    simulations: int = flag(
        100, kinds.count(2, 2**31 - 1), "Of mcts, for each move.", variable="CP_SIMULATIONS"
    )


def main() -> int:
    flags = parse_flags(Flags, "harnesses.servers.open_spiel")
    return serve(OpenSpielGame(flags.game, flags.simulations))


if __name__ == "__main__":
    run_command(main, uses_stdout=True)
