"""Rates a policy by playing it against earlier ones, whose ratings are known.

Everyone samples, since the best policy may be a mixed one, which greedy play would misjudge.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from envs.agents.mix import SELF, Mix
from envs.agents.protocol import Agent
from envs.batch import Batch
from envs.registry import code_options
from envs.seeds import SeedRange, draw_seeds
from evaluation.arena import Arena, Observer, Stopped
from evaluation.intervals import Z95
from evaluation.results import Results
from evaluation.round_robin import ELO_PER_LOGIT, PRIOR_POINTS

#: The standard errors by which a rival must lead for that to count as more than luck.
CLEAR_LEAD = 2.5


@dataclass(frozen=True)
class Rating:
    elo: float
    #: Half the width of its 95% interval, if the rivals' ratings are taken as exact.
    margin: float
    #: Whether any rival is clearly the stronger. None ever is, against an equilibrium.
    is_beaten: bool
    #: The policy's games. Their moves are all the seats'.
    results: Results

    def figures(self) -> dict[str, float]:
        row = {"elo": self.elo, "margin": self.margin, "games": len(self.results.seeds)}
        return row | outcome_rates(self.results.outcomes)


def outcome_rates(outcomes: np.ndarray) -> dict[str, float]:
    kinds = {"win_rate": outcomes > 0, "draw_rate": outcomes == 0, "loss_rate": outcomes < 0}
    return {name: float(each.mean()) for name, each in kinds.items()}


def stakes_are_returns(batch: Batch, env: object) -> bool:
    """A user's game says what is at stake only through its rewards: chips, say, and not hands."""
    return batch.spec.score_name == "return" or bool(code_options(env))


def rate(
    batch: Batch,
    agent: Agent,
    rivals: Sequence[tuple[Agent, float]],
    games: int,
    by_return: bool,
    stop: Callable[[int], bool] = lambda ended: False,
) -> Rating:
    leads, results = play_rivals(batch, agent, [each for each, _ in rivals], games, by_return, stop)
    return Rating(*judge(leads, np.array([elo for _, elo in rivals])), results)


def play_rivals(
    batch: Batch,
    agent: Agent,
    rivals: Sequence[Agent],
    games: int,
    by_return: bool,
    stop: Callable[[int], bool],
    seed: int = 0,
) -> tuple[np.ndarray, Results]:
    """Plays about `games` on validation seeds, in a batch of all the seats.

    Each seed is played from every seat, with a rival in the others, so that its luck cancels. The
    stake is the agent's lead over those others, in its return or else in its outcome. Returns
    those leads, as [rival, seed, seat], and the games.
    """
    seats = batch.spec.seats
    deals = math.ceil(games / (seats * len(rivals)))
    seeds = draw_seeds(SeedRange.VALIDATION, seed, deals * len(rivals)).repeat(seats)
    table = _Table(batch, agent, list(rivals), seeds)
    arena, ended = Arena(batch, table.mixes, [table]), 0
    for over in arena.play(seeds):
        if stop(ended := ended + int(np.count_nonzero(over))):
            raise Stopped
    scores = table.returns if by_return else table.outcomes
    own = scores[np.arange(len(seeds)), table.seats]
    leads = (own[:, None] - scores).sum(axis=1) / (seats - 1)
    return leads.reshape(len(rivals), deals, seats), table.results


def judge(leads: np.ndarray, ratings: np.ndarray) -> tuple[float, float, bool]:
    """The first three fields of a `Rating`, from the leads as [rival, seed, seat].

    A game counts in proportion to its stake. Where all stakes are equal, that is plain Elo.
    """
    stakes = np.abs(leads)
    usual = stakes[stakes > 0].mean() if stakes.any() else 1.0
    drawn = (leads == 0).sum(axis=(1, 2)) / 2 + PRIOR_POINTS
    won, lost = ((sign * leads).clip(0).sum(axis=(1, 2)) / usual + drawn for sign in (1, -1))
    certainties = won * lost / (won + lost)
    elo = np.average(ratings + ELO_PER_LOGIT * np.log(won / lost), weights=certainties)
    by_seed = leads.sum(axis=2)
    is_beaten = by_seed.sum(axis=1) < -CLEAR_LEAD * np.linalg.norm(by_seed, axis=1)
    return float(elo), Z95 * ELO_PER_LOGIT / math.sqrt(certainties.sum()), bool(is_beaten.any())


class _Table(Observer):
    """Seats the players as each game starts, and notes how it ends for every seat."""

    def __init__(self, batch: Batch, agent: Agent, rivals: list[Agent], seeds: np.ndarray) -> None:
        games, seats = np.arange(len(seeds)), batch.spec.seats
        #: By game: the agent's seat, and the member of the mixes that has the others.
        self.seats, self._rivals = games % seats, 1 + games * len(rivals) // len(seeds)
        self.returns, self.outcomes = np.zeros((2, len(seeds), seats))
        self.results = Results.blank(batch.spec, seeds, SELF)
        self.mixes = [
            Mix([agent, *rivals], np.ones(1 + len(rivals)).tolist()) for _ in range(seats)
        ]
        for mix in self.mixes:
            mix.seat(batch.slots, lambda member: member)

    def on_start(self, arena: Arena, fresh: np.ndarray) -> None:
        games = arena.games[fresh]
        for seat, mix in enumerate(self.mixes):
            mix.drawn[fresh] = np.where(self.seats[games] == seat, 0, self._rivals[games])

    def after_step(self, arena: Arena, over: np.ndarray) -> None:
        if not np.count_nonzero(over):
            return
        games, out, results = arena.games[over], arena.batch.buffers, self.results
        self.returns[games], self.outcomes[games] = arena.returns[over], out.outcomes[over]
        own = games, self.seats[games]
        results.returns[games], results.outcomes[games] = self.returns[own], self.outcomes[own]
        results.moves[games], results.stats[games] = arena.steps[over], out.stats[over]
        results.truncated[games] = out.truncated[over]
