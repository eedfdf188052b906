"""Every agent against every other, on the same test seeds."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from envs.agents.bots import RANDOM
from envs.agents.loading import as_agent, is_name, load_agent
from envs.errors import SparringError, whole_number
from envs.matches import NATIVE, Conditions, agent_file, match_envs
from envs.secret_options import without_secrets
from envs.sources import Source, open_batch
from envs.wrappers import Opponents
from evaluation.arena import MAX_EPISODES, play
from evaluation.cluster import open_cluster
from evaluation.display import Note, Part, Shown, Table
from evaluation.intervals import wilson_interval
from evaluation.matches import check_agents, needs_matches, play_matches
from evaluation.progress import progress_bar
from evaluation.ratings import elo_ratings
from evaluation.results import Results
from evaluation.spreading import play_all

VERSION = 1


class Tournament(Shown):
    def parts(self) -> Iterator[Part]:
        return _parts(self)


def play_tournament(
    agents: Sequence[str | os.PathLike[str]],
    env: Source | None = None,
    episodes: int = 200,
    *,
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    engine: str = NATIVE,
    greedy: bool = True,
    threads: int = 1,
    workers: int = 0,
    cluster: str | None = None,
    show_progress: bool = False,
) -> Tournament:
    """What `python -m evaluation.tournament` prints, as plain JSON. `episodes` is for each pair."""
    names = [] if isinstance(agents, str) else [str(agent) for agent in agents]
    if len(set(names)) != len(names) or len(names) < 2:
        raise SparringError("A tournament needs two or more different agents. Name each once.")
    each_way = -(-whole_number("episodes", episodes, 1, MAX_EPISODES) // 2)
    env, conditions = env or _own_env(names), Conditions(engine)
    with open_batch(env, 1, options=options) as batch:
        if not isinstance(batch, Opponents):
            raise SparringError(
                "This env has one seat, so agents cannot meet. Use evaluation.evaluate --compare."
            )
        seats = batch.inner.spec.seats
        players: list[Any] = list(names)
        if as_matches := needs_matches([*names, RANDOM], conditions):
            if options:
                raise SparringError("Matches have the competition's rules. Leave out --env-arg.")
            check_agents(names, env, conditions)
            meet: Callable[..., Results] = partial(
                play_matches, conditions=conditions, greedy=greedy, greedy_opponent=greedy
            )
        else:
            players = [as_agent(name, batch.inner, env, greedy) for name in names]
            meet = partial(play, options=options, threads=threads)

    pairs = list(itertools.permutations(range(len(names)), 2))
    # [a, b]: the games that a won, drew and lost, with b in every other seat.
    tallies = np.zeros((len(names), len(names), 3), np.int64)
    forfeits = []
    how = {"seed": seed, "workers": workers}
    contests = [
        partial(meet, players[a], env, each_way, opponent=players[b], **how) for a, b in pairs
    ]
    games = each_way * len(pairs)
    with open_cluster(cluster) as nodes, progress_bar(games, show_progress) as progress:
        if nodes:
            nodes.check_env(env, options or {})
        if nodes and as_matches:
            nodes.check(partial(check_agents, names, env, conditions))
        meetings = play_all(contests, each_way, progress, nodes, max(threads, workers))
    for (a, b), results in zip(pairs, meetings, strict=True):
        tallies[a, b] = np.bincount(1 - results.outcomes, minlength=3)
        for forfeit in results.summary().get("forfeits", ()):
            forfeits.append(forfeit | {"by": names[a if forfeit["by"] == "agent" else b]})
    played = {"version": VERSION, "env": getattr(env, "__name__", env), "engine": engine}
    played |= {"options": without_secrets(options or {})}
    played |= {"seed": seed, "greedy": greedy, "seats": seats}
    return Tournament(played | _standings(names, tallies, seats) | {"forfeits": forfeits})


def _own_env(names: Sequence[str]) -> str:
    for name in names:
        if agent_file(name):
            return match_envs()[0]
        if not is_name(name) and (env_id := load_agent(name).env_id):
            return env_id
    raise SparringError("None of these agents says which game it plays. Add --env ID.")


def _standings(names: Sequence[str], tallies: np.ndarray, seats: int) -> dict[str, Any]:
    if seats == 2:
        tallies = tallies + tallies.transpose(1, 0, 2)[..., ::-1]
    # Among more seats, a pair is rated by how often each wins alone against the other's copies.
    ratings, margins = elo_ratings(tallies[..., 0] + tallies[..., 1] / seats)
    order = np.argsort(-ratings, kind="stable").tolist()
    return {
        "standings": [
            {"agent": names[a], "elo": ratings[a], **_record(tallies[a].sum(axis=0))}
            | {"elo_ci95": [ratings[a] - margins[a], ratings[a] + margins[a]]}
            for a in order
        ],
        "pairs": [
            {"agent": names[a], "opponent": names[b], **_record(tallies[a, b])}
            for a, b in itertools.permutations(order, 2)
        ],
    }


def _record(tally: np.ndarray) -> dict[str, Any]:
    wins, draws, losses = tally.tolist()
    games = wins + draws + losses
    counts = {"episodes": games, "wins": wins, "draws": draws, "losses": losses}
    return counts | {"win_rate": wins / games, "ci95": wilson_interval(wins, games)}


def _parts(report: Mapping[str, Any]) -> Iterator[Part]:
    standings = report["standings"]
    names = [each["agent"] for each in standings]
    rows = [
        (
            f"{place}. {each['agent']}",
            f"{each['elo']:+.0f}",
            "{:+.0f} to {:+.0f}".format(*each["elo_ci95"]),
            *(f"{each[key]:,}" for key in ("wins", "draws", "losses")),
        )
        for place, each in enumerate(standings, 1)
    ]
    columns = ("agent", "Elo", "95% interval", "won", "drawn", "lost")
    yield Table(f"Ratings in {report['env']}", columns, rows)
    cells = {
        (pair["agent"], pair["opponent"]): "{:.0%} ({:.0%} to {:.0%})".format(
            pair["win_rate"], *pair["ci95"]
        )
        for pair in report["pairs"]
    }
    yield Table(
        f"Games won by the row, of {report['pairs'][0]['episodes']:,} against each column",
        ("agent", *(f"{place}." for place in range(1, len(names) + 1))),
        [
            (row[0], *(cells.get((a, b), "") for b in names))
            for row, a in zip(rows, names, strict=True)
        ],
    )
    for name in names:
        if reasons := [each["reason"] for each in report["forfeits"] if each["by"] == name]:
            yield Note(f"{name} forfeited {len(reasons):,} times. The first: {reasons[0]}")
