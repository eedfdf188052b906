"""The arena for matches: an official engine, agent files, time limits and forfeits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from envs.agents.bots import RANDOM
from envs.agents.mix import read_mix
from envs.errors import whole_number
from envs.matches import NATIVE, Conditions, Match, Seat, agent_file, match_module
from envs.registry import make_batch
from envs.seeds import SeedRange, draw_seeds, in_seat_order
from evaluation.arena import EVERY_GAME, MAX_EPISODES, play
from evaluation.match_workers import match_workers
from evaluation.results import Results

MISTAKES_KEPT = 10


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
        summary["forfeits"] = [
            {
                "seed": match.seed,
                "seat": index,
                "by": "agent" if seat is _our_seat(match) else "opponent",
                "reason": seat.forfeit,
            }
            for match in self.matches
            for index, seat in enumerate(match.seats)
            if seat.forfeit
        ]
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
        differences = [
            {"seed": match.seed, **vars(match.difference)}
            if match.difference
            else {"seed": match.seed, "decision": match.turns, "field": "fault"}
            | {"expected": None, "found": match.failure}
            for match in self.matches
            if match.difference or match.failure
        ]
        return {
            "games": len(self.matches),
            "identical": len(self.matches) - len(differences),
            "first_difference": next(iter(differences), None),
        }


def needs_matches(agents: Sequence[Any], conditions: Conditions) -> bool:
    """Whether these, the opponent last, must play as matches. The batched arena is far quicker."""
    # Only an opponent can be a mix, and any other agent's path may hold a comma.
    *others, opponent = agents
    members = [*others, *(member for member, _ in read_mix(opponent))]
    plain = conditions.engine == NATIVE and conditions.overage is None
    return not plain or conditions.inspect or conditions.crosscheck or any(map(agent_file, members))


def check_agents(agents: Sequence[Any], env: Any, conditions: Conditions) -> None:
    """Raises if any of them could play no match at all."""
    for agent in agents:
        match_module(env).check_agent(agent, env, conditions)


def play_under(
    conditions: Conditions, agent: Any, env: Any, episodes: int, *, threads: int = 1, **how: Any
) -> Results:
    """Plays in whichever arena these need. `how` is `opponent`, `seed`, `workers` or `progress`."""
    if needs_matches([agent, how.get("opponent", RANDOM)], conditions):
        return play_matches(agent, env, episodes, conditions, **how)
    return play(agent, env, episodes, threads=threads, **how)


def play_matches(
    agent: Any,
    env: str,
    episodes: int,
    conditions: Conditions,
    *,
    opponent: Any = RANDOM,
    seed: int = 0,
    greedy: bool = True,
    greedy_opponent: bool = False,
    workers: int = 0,
    part: slice = EVERY_GAME,
    progress: Callable[[int], object] | None = None,
) -> MatchResults:
    """The games that `evaluation.arena.play` would play, from the same seats, one at a time.

    `agent` and `opponent` are names, paths, agent files or loaded bots. With `workers`, that many
    processes play games side by side, and load the agents for themselves.
    """
    check_agents([agent, *(member for member, _ in read_mix(opponent))], env, conditions)
    episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    with make_batch(env, 1) as batch:
        spec = batch.spec
    seeds = draw_seeds(SeedRange.TEST, whole_number("seed", seed, 0), episodes)
    seeds = in_seat_order(seeds, spec.seats)[part]
    play_one = partial(
        _play_one, env, agent, opponent, spec.seats, conditions, (greedy, greedy_opponent)
    )
    matches = []
    with match_workers(min(whole_number("workers", workers, 0), len(seeds))) as each_of:
        for match in each_of(play_one, seeds.tolist()):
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
        matches=matches,
    )


def _play_one(
    env: str,
    agent: Any,
    opponent: Any,
    seats: int,
    conditions: Conditions,
    greedy: tuple[bool, bool],
    seed: int,
) -> Match:
    module = match_module(env)
    members, weights = zip(*read_mix(opponent), strict=True)
    drawn = np.random.default_rng(seed).choice(len(members), p=np.divide(weights, sum(weights)))
    # Sampling would keep the two engines of a cross-check from making the same choices.
    agents = [
        module.load_entrant(
            agent if seat == seed % seats else members[drawn],
            env,
            greedy=conditions.crosscheck or greedy[seat != seed % seats],
        )
        for seat in range(seats)
    ]
    return module.play_match(env, agents, seed, conditions)


def _our_seat(match: Match) -> Seat:
    return match.seats[match.seed % len(match.seats)]


def _times(seats: Sequence[Seat], prefix: str) -> dict[str, float]:
    return {
        f"{prefix}slowest_turn_s": round(max(seat.slowest_turn for seat in seats), 4),
        f"{prefix}overage_used_s": round(max(seat.overage_used for seat in seats), 4),
    }


def _mean_figures(seats: Sequence[Seat]) -> dict[str, float]:
    return {
        name: float(np.mean([seat.figures[name] for seat in seats])) for name in seats[0].figures
    }
