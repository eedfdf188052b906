"""Sets up the one game that `evaluation.play` was asked for, for a person or for an agent."""

from __future__ import annotations

import contextlib
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from envs.agents.bots import HEURISTIC, RANDOM
from envs.agents.loading import PRETRAINED, is_name, load_agent, pretrained_folder
from envs.errors import SparringError
from envs.play import TextGame, WholeGame
from envs.registry import DEFAULT_ENV, optional_module
from envs.seeds import RANDOM_SEEDS
from evaluation.replays.games import open_game
from evaluation.replays.players import YOU, own_options, seat_players
from evaluation.replays.recording import Recording, play_through, saving, seat_everyone
from evaluation.replays.replay import Replay
from evaluation.replays.text_games import RecordedGame, SeatGame, own_text_game
from evaluation.report import own_env

MAX_SEED_LENGTH = 20


@dataclass(frozen=True)
class HumanPlayer:
    """What was asked for. None leaves the choice open."""

    env: Any
    options: Mapping[str, Any]
    seed: str | None
    seat: int | None
    opponent: str | None

    def seed_number(self, env: Any) -> int:
        if self.seed is None:
            return secrets.randbelow(RANDOM_SEEDS)
        if self.seed.isascii() and self.seed.isdecimal() and len(self.seed) <= MAX_SEED_LENGTH:
            return int(self.seed)
        if read := getattr(optional_module(env, "play"), "read_game_seed", None):
            return int(read(self.seed))
        raise SparringError(f"The seed is {self.seed!r}. Use a whole number.")

    def with_opponent_apart(self) -> HumanPlayer:
        """`gym.make` takes the opponent among the options, so people give it there too."""
        options = dict(self.options)
        among = options.pop("opponent", None)
        return replace(self, options=options, opponent=self.opponent or among)


def default_agent(sitting: HumanPlayer) -> str:
    env = sitting.env or DEFAULT_ENV
    return PRETRAINED if isinstance(env, str) and pretrained_folder(env) else RANDOM


def agent_game(sitting: HumanPlayer, agent: str, greedy: bool, files: Sequence[Path]) -> Replay:
    sitting = sitting.with_opponent_apart()
    player = agent if is_name(agent) else load_agent(agent, greedy=greedy)
    env = sitting.env or own_env(None if isinstance(player, str) else player)
    opponent, seed = sitting.opponent or RANDOM, sitting.seed_number(env)
    options = own_options(env, player) | dict(sitting.options)
    with open_game(env, options, [player, opponent]) as game:
        sources = seat_everyone(game, player, opponent, sitting.seat or 0)
        return play_through(Recording(game, seat_players(game, sources, greedy), seed), files)


@contextlib.contextmanager
def person_game(
    sitting: HumanPlayer, files: Sequence[Path]
) -> Iterator[tuple[TextGame, Replay | None]]:
    """The game to play, and its replay if it has one, which is saved however the game ends."""
    env = sitting.env or DEFAULT_ENV
    make = own_text_game(env) if sitting.seat is sitting.opponent is None else None
    own = make(sitting.seed, **sitting.options) if make else None
    if own is not None and not files:
        yield own, None
    elif isinstance(own, WholeGame):
        recorded = RecordedGame(own, env, sitting.options)
        with saving(recorded, files):
            yield recorded, recorded.replay
    else:
        with _seated(sitting.with_opponent_apart(), env) as recording, saving(recording, files):
            yield SeatGame(recording), recording.replay


@contextlib.contextmanager
def _seated(sitting: HumanPlayer, env: Any) -> Iterator[Recording]:
    seed = sitting.seed_number(env)
    with open_game(env, sitting.options, [sitting.opponent]) as game:
        seats = game.batch.spec.seats
        usual = HEURISTIC if seats > 1 and HEURISTIC in game.batch.agents else RANDOM
        usual_seat = seed % seats if game.batch.spec.rotates_seats else 0
        seat = usual_seat if sitting.seat is None else sitting.seat
        sources = seat_everyone(game, YOU, sitting.opponent or usual, seat)
        yield Recording(game, seat_players(game, sources, greedy=True), seed)
