"""Games that are played as matches: an official engine, agent files, time limits and forfeits."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from envs.agents.loading import AgentSource, as_agent, script_of
from envs.agents.mix import read_mix
from envs.agents.names import matches_of, program_env
from envs.agents.protocol import Agent, name_of
from envs.conformance import Difference
from envs.errors import whole_number
from envs.matches import NATIVE, Conditions, Match, Seat
from envs.registry import game_of, make_batch
from envs.seeds import SeedRange, in_seat_order
from evaluation.arena import EVERY_GAME, Arena, game_seeds, play
from evaluation.display import Note, Part, Table
from evaluation.parallel import open_pool
from evaluation.results import Forfeited, Results

MISTAKES_KEPT = 10
MAX_VALUE_LENGTH = 300


@dataclass(frozen=True, repr=False)
class MatchResults(Results):
    matches: Sequence[Match] = ()

    def followed_by(self, later: Sequence[Self]) -> Self:
        matches = [match for part in (self, *later) for match in part.matches]
        return replace(super().followed_by(later), matches=matches)

    def summary(self) -> dict[str, Any]:
        ours = [_our_seat(match) for match in self.matches]
        theirs = [
            seat for match in self.matches for seat in match.seats if seat is not _our_seat(match)
        ]
        summary = super().summary() | _times(ours, "") | _times(theirs, "opponent_")
        summary.setdefault("forfeits", [])
        if ours[0].figures:
            lost_first = sorted(self.matches, key=lambda match: _our_seat(match).outcome)
            mistakes = [
                f"seed {m.seed}, {line}" for m in lost_first for line in _our_seat(m).mistakes
            ]
            summary["inspect"] = {
                "agent": _mean_figures(ours),
                "opponent": _mean_figures(theirs),
                "mistakes": mistakes[:MISTAKES_KEPT],
            }
        return summary

    def crosscheck(self) -> dict[str, Any]:
        differences = []
        for match in self.matches:
            fault = match.failure and Difference(match.turns, "fault", None, match.failure)
            if difference := match.difference or fault:
                differences.append({"seed": match.seed, **vars(difference)})
        return {
            "games": len(self.matches),
            "identical": len(self.matches) - len(differences),
            "first_difference": next(iter(differences), None),
        }


def needs_matches(
    agents: Sequence[Any], env: Any, conditions: Conditions, is_plain: bool = True
) -> bool:
    """Whether these agents or mixes play as matches, in which every seat is on a clock.

    An agent file asks for that, unless something is set that its competition does not have.
    """
    if conditions != Conditions(NATIVE):
        return True
    own = game_of(program_env(agents))
    # In another game, a folder that has a built-in agent's name and a main.py means that agent.
    game = own if env is None else game_of(env)
    return bool(is_plain and own and own.matches and game and game.matches)


def load_players(
    agents: Sequence[AgentSource], env: Any, conditions: Conditions, greedy: bool | None = None
) -> list[Agent]:
    """Raises if any of them could play no match at all."""
    matches = matches_of(env)
    with make_batch(env, 1) as batch:
        players = [as_agent(agent, batch, env, greedy) for agent in agents]
    for player in players:
        matches.check_agent(player, conditions)
    return players


def check_players(agents: Sequence[AgentSource], env: Any, conditions: Conditions) -> None:
    """`load_players` with no result, so that a cluster's node has nothing to send back."""
    load_players(agents, env, conditions)


def play_under(
    conditions: Conditions, agent: Any, env: Any, episodes: int, *, threads: int = 1, **how: Any
) -> Results:
    """Plays as matches if these need it. `how` is `opponent`, `seed`, `workers` or `progress`."""
    if needs_matches([agent, how.get("opponent")], env, conditions):
        return play_matches(agent, env, episodes, conditions, **how)
    return play(agent, env, episodes, threads=threads, **how)


def play_match(env: str, agents: Sequence[Agent], seed: int, conditions: Conditions) -> Match:
    """`agents` are by seat."""
    match = Match(seed, [Seat(name=name_of(agent)) for agent in agents])
    with matches_of(env).open_match(env, agents, match, conditions) as (batch, seated):
        for _ in Arena(batch, seated).play([seed]):
            pass
    return match


def play_matches(
    agent: AgentSource,
    env: str,
    episodes: int,
    conditions: Conditions,
    *,
    opponent: AgentSource | None = None,
    seed: int = 0,
    greedy: bool | None = None,
    greedy_opponent: bool | None = False,
    workers: int = 0,
    part: slice = EVERY_GAME,
    progress: Callable[[int], object] | None = None,
) -> MatchResults:
    """The games that `evaluation.arena.play` would play, from the same seats, one at a time.

    With `workers`, that many processes play games side by side.
    """
    # Sampling would keep the two engines of a cross-check from making the same choices.
    (player,) = load_players([agent], env, conditions, greedy or conditions.crosscheck)
    with make_batch(env, 1) as batch:
        spec, opponent = batch.spec, script_of(env, batch) if opponent is None else opponent
    members, weights = zip(*read_mix(opponent), strict=True)
    opponents = load_players(members, env, conditions, greedy_opponent or conditions.crosscheck)
    seeds = in_seat_order(game_seeds(SeedRange.TEST, seed, episodes), spec.seats)[part]
    play_one = partial(_play_seed, env, spec.seats, player, opponents, weights, conditions)
    matches = []
    with open_pool(workers=min(whole_number("workers", workers, 0), len(seeds))) as pool:
        for match in pool.map(play_one, seeds.tolist()):
            matches.append(match)
            if progress is not None:
                progress(1)
    outcomes = np.array([_our_seat(match).outcome for match in matches], np.int8)
    return MatchResults(
        replace(spec, seats=1, stats=(), labels={}, score=None),
        seeds,
        outcomes,
        returns=outcomes.astype(np.float64),
        moves=np.array([match.turns for match in matches]),
        truncated=np.array([bool(match.failure or match.difference) for match in matches]),
        stats=np.zeros((len(seeds), 0)),
        failures={game: match.failure for game, match in enumerate(matches) if match.failure},
        opponent=name_of(opponent),
        forfeits=[each for game, match in enumerate(matches) for each in _forfeits(game, match)],
        seats=np.array([match.seed % spec.seats for match in matches]),
        members=np.array([_their_seat(match).name for match in matches], object),
        matches=matches,
    )


def _play_seed(
    env: str,
    seats: int,
    player: Agent,
    opponents: Sequence[Agent],
    weights: Sequence[float],
    conditions: Conditions,
    seed: int,
) -> Match:
    drawn = np.random.default_rng(seed).choice(len(opponents), p=np.divide(weights, sum(weights)))
    agents = [player if seat == seed % seats else opponents[drawn] for seat in range(seats)]
    return play_match(env, agents, seed, conditions)


def _our_seat(match: Match) -> Seat:
    return match.seats[match.seed % len(match.seats)]


def _their_seat(match: Match) -> Seat:
    return match.seats[(match.seed + 1) % len(match.seats)]


def _forfeits(game: int, match: Match) -> Iterator[Forfeited]:
    for index, seat in enumerate(match.seats):
        if seat.forfeit:
            side = "agent" if seat is _our_seat(match) else "opponent"
            yield Forfeited(game, index, side, seat.name, seat.forfeit)


def _times(seats: Sequence[Seat], prefix: str) -> dict[str, float]:
    return {
        f"{prefix}slowest_turn_s": round(max(seat.slowest_turn for seat in seats), 4),
        f"{prefix}overage_used_s": round(max(seat.overage_used for seat in seats), 4),
    }


def _mean_figures(seats: Sequence[Seat]) -> dict[str, float]:
    return {
        name: float(np.mean([seat.figures[name] for seat in seats])) for name in seats[0].figures
    }


def match_parts(report: Mapping[str, Any]) -> Iterator[Part]:
    """The tables that an evaluation gains when it is played as matches."""
    sides = ("", report["agent"], report["opponent"])
    times = [
        (label, *(f"{report[side + key]:.3f} s" for side in ("", "opponent_")))
        for label, key in (("slowest turn", "slowest_turn_s"), ("overage used", "overage_used_s"))
    ]
    forfeits = Counter(forfeit["by"] for forfeit in report["forfeits"])
    times.append(("forfeits", f"{forfeits['agent']:,}", f"{forfeits['opponent']:,}"))
    yield Table(f"Time, in the {report['engine']} engine", sides, times)
    if inspection := report.get("inspect"):
        rows = [
            (name.replace("_", " "), f"{mean:,.1f}", f"{inspection['opponent'][name]:,.1f}")
            for name, mean in inspection["agent"].items()
        ]
        yield Table("Play, for a seat in one game", sides, rows)
        if inspection["mistakes"]:
            yield Note("Mistakes, from lost games first:", inspection["mistakes"])
    if check := report.get("crosscheck"):
        yield Note(f"Crosscheck: {check['identical']} of {check['games']} games identical.")
    if check and (first := check["first_difference"]):
        place = f"seed {first['seed']}, turn {first['decision']}, {first['field']}"
        values = {side: json.dumps(first[side]) for side in ("expected", "found")}
        lines = [f"{side}: {value[:MAX_VALUE_LENGTH]}" for side, value in values.items()]
        yield Note(f"First difference: {place}", lines)
