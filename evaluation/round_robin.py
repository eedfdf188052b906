"""Every agent against every other, on the same test seeds."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from envs.agents.bots import Bot
from envs.agents.loading import AgentSource, as_agent, load_if_path
from envs.agents.places import locate_checked
from envs.agents.policies import ExportBot
from envs.agents.protocol import name_of
from envs.agents.search import TreeSearchBot
from envs.checks import check_known
from envs.errors import SparringError, whole_number
from envs.matches import NATIVE, Conditions
from envs.options import encode, for_report
from envs.registry import GAMES, UntrustedOption
from envs.sources import Source, open_all_seats
from evaluation.arena import MAX_EPISODES, play
from evaluation.display import Note, Part, Shown, Table
from evaluation.intervals import Z95, interval_text, wilson_interval
from evaluation.matches import check_players, needs_matches, play_matches
from evaluation.parallel import open_pool, play_all
from evaluation.progress import progress_bar
from evaluation.report import env_name, own_options, plays_greedily
from evaluation.results import Results, repeat_notes

VERSION = 1
ELO_PER_LOGIT = 400 / math.log(10)
#: Each pair starts with one drawn game, so that a clean sweep has a finite rating.
PRIOR_POINTS = 0.5
MAX_STEPS, SETTLED = 200, 1e-9
LABELLED = re.compile(r"(\w[\w .-]*)=(.+)")


class Tournament(Shown):
    def parts(self) -> Iterator[Part]:
        standings = self["standings"]
        names = [each["agent"] for each in standings]
        rows = [
            (
                f"{place}. {each['agent']}",
                f"{each['elo']:+.0f}",
                interval_text(each["elo_ci95"], "+.0f"),
                *(f"{each[key]:,}" for key in ("wins", "draws", "losses")),
            )
            for place, each in enumerate(standings, 1)
        ]
        columns = ("agent", "Elo", "95% interval", "won", "drawn", "lost")
        yield Table(f"Ratings in {self['env']}", columns, rows)
        pairs = {(pair["agent"], pair["opponent"]): pair for pair in self["pairs"]}
        grid = [
            (f"{place}. {a}", *(_rate_text(pairs[a, b]) if (a, b) in pairs else "" for b in names))
            for place, a in enumerate(names, 1)
        ]
        places = (f"{place}." for place in range(1, len(names) + 1))
        yield Table(wins_caption(self), ("agent", *places), grid)
        yield from repeat_notes(self["pairs"])
        for name in names:
            if reasons := [each["reason"] for each in self["forfeits"] if each["by"] == name]:
                yield Note(f"{name} forfeited {len(reasons):,} times. The first: {reasons[0]}")
        if failed := self["failed"]:
            yield Note(
                f"warning: A fault in the env cut {failed:,} games short, which count as draws. "
                f"The first: {self['first_failure']}"
            )


def _rate_text(pair: Mapping[str, Any]) -> str:
    return f"{pair['win_rate']:.0%} ({interval_text(pair['ci95'], '.0%')})"


def play_tournament(
    agents: Sequence[AgentSource] | Mapping[str, AgentSource],
    env: Source | None = None,
    episodes: int = 200,
    *,
    against: Sequence[str] = (),
    options: Mapping[str, Any] | None = None,
    opening: int = 0,
    seed: int = 0,
    engine: str = NATIVE,
    greedy: bool | None = None,
    threads: int = 1,
    workers: int = 0,
    cluster: str | None = None,
    show_progress: bool = True,
) -> Tournament:
    """What `python -m evaluation.tournament` prints, as plain JSON. `episodes` is for each pair.

    A mapping gives the agents their names. `against` names the only ones that serve as opponents.
    """
    names, agents = _entrants(agents)
    against = [against] if isinstance(against, str) else against
    check_known("entrant to play against", against, names)
    each_way = -(-whole_number("episodes", episodes, 1, MAX_EPISODES) // 2)
    loaded = [load_if_path(agent) for agent in agents]
    env, conditions = env or _own_env(loaded), Conditions(engine)
    if not (as_matches := needs_matches(agents, env, conditions, not (options or opening))):
        options = _shared_options(loaded, env) | dict(options or {})
    with open_all_seats(env, 1, options) as batch:
        if (seats := batch.spec.seats) == 1:
            raise SparringError(
                "This env has one seat, so agents cannot meet. Use evaluation.evaluate --compare."
            )
        players: list[Any] = list(agents)
        if as_matches:
            if options or opening:
                raise SparringError(
                    "Matches have the competition's rules. Leave out --env-arg and --opening."
                )
            check_players(agents, env, conditions)
            meet: Callable[..., Results] = partial(
                play_matches, conditions=conditions, greedy=greedy, greedy_opponent=greedy
            )
        else:
            players = [as_agent(agent, batch, env, greedy) for agent in agents]
            meet = partial(play, options=options, opening=opening, threads=threads)

    # With two seats, a pair's other order is the other side of the same seeds.
    pairs = [
        (a, b)
        for a, b in itertools.permutations(range(len(names)), 2)
        if not against or names[b] in against or (seats == 2 and names[a] in against)
    ]
    how = {"seed": seed, "workers": workers}
    contests = [
        partial(meet, players[a], env, each_way, opponent=players[b], **how) for a, b in pairs
    ]
    games = each_way * len(pairs)
    with open_pool(cluster=cluster) as pool, progress_bar(games, show_progress) as progress:
        pool.check_env(env, options or {})
        if as_matches:
            pool.check(partial(check_players, players, env, conditions))
        meetings = play_all(contests, each_way, progress, pool, max(threads, workers))
    # [a, b]: the games that a won, drew and lost, with b in every other seat.
    tallies = np.zeros((len(names), len(names), 3), np.int64)
    # [a, b]: how many of those differ, where a seat's games are all the same.
    distinct = np.zeros(tallies.shape[:2], np.int64)
    forfeits, failures = [], [cause for each in meetings for cause in each.failures.values()]
    for (a, b), results in zip(pairs, meetings, strict=True):
        tallies[a, b] = np.bincount(1 - results.outcomes, minlength=3)
        distinct[a, b] = 0 if (firsts := results.distinct) is None else len(firsts)
        for forfeit in results.summary().get("forfeits", ()):
            forfeits.append(forfeit | {"by": names[a if forfeit["by"] == "agent" else b]})
    return Tournament(
        version=VERSION,
        env=env_name(env),
        engine=engine,
        options=for_report(options or {}),
        seed=seed,
        greedy=plays_greedily(loaded if as_matches else players, greedy),
        seats=seats,
        **({"opening": opening} if opening else {}),
        **_standings(names, tallies, distinct, seats),
        forfeits=forfeits,
        failed=len(failures),
        **({"first_failure": failures[0]} if failures else {}),
    )


def _entrants(
    agents: Sequence[AgentSource] | Mapping[str, AgentSource],
) -> tuple[list[str], list[AgentSource]]:
    if isinstance(agents, Mapping):
        named = [(str(name), agent) for name, agent in agents.items()]
    else:
        named = [] if isinstance(agents, str) else [_named(agent) for agent in agents]
    if len(dict(named)) != len(named) or len(named) < 2:
        raise SparringError("A tournament needs two or more different agents. Name each once.")
    return [name for name, _ in named], [agent for _, agent in named]


def _named(agent: AgentSource) -> tuple[str, AgentSource]:
    """Reads `NAME=AGENT`. A path that exists is an agent, whatever is in its name."""
    labelled = LABELLED.fullmatch(agent) if isinstance(agent, str) else None
    if labelled and not locate_checked(labelled[0]).exists():
        return labelled[1], labelled[2]
    return name_of(agent), agent


def _own_env(agents: Sequence[AgentSource]) -> str:
    """The first model's, or a later version of it that another has: older policies play there."""
    ids = [agent.env_id for agent in agents if isinstance(agent, Bot) and agent.env_id]
    if not ids:
        raise SparringError("None of these agents says which game it plays. Add --env ID.")
    name = ids[0].rpartition("-v")[0]
    versions = [each for each in ids if each in GAMES and each.rpartition("-v")[0] == name]
    return max(versions, default=ids[0])


def _shared_options(agents: Sequence[AgentSource], env: Source) -> dict[str, Any]:
    """The options that every model was trained with. The others keep the env's defaults."""
    models = [
        agent
        for agent in agents
        if isinstance(agent, ExportBot) or (isinstance(agent, TreeSearchBot) and agent.policy)
    ]
    first, *others = [own_options(model, env) for model in models] or [{}]
    return {
        name: value
        for name, value in first.items()
        if isinstance(value, UntrustedOption)
        or all(name in other and encode(other[name]) == encode(value) for other in others)
    }


def elo_ratings(
    points: np.ndarray, games: np.ndarray, seats: int = 2
) -> tuple[np.ndarray, np.ndarray]:
    """Ratings with a mean of 0, and the half widths of their 95% intervals.

    `points[a, b]` is what `a` took from `games[a, b]` with `b` in every other seat: 1 for a win,
    and an even share for a draw. Each seat wins in proportion to its strength (Luce's rule), which
    with two is Elo's. They are fitted by maximum likelihood: an online system such as OpenSkill
    depends on the order of the games, which a round robin does not have, and gives no interval.
    """
    prior = PRIOR_POINTS / 2 * (games > 0)
    points, games, strengths = points + prior, games + seats * prior, np.zeros(len(points))
    for _ in range(MAX_STEPS):
        chances = 1 / (1 + (seats - 1) * np.exp(strengths[None] - strengths[:, None]))
        surprises, variances = points - games * chances, games * chances * (1 - chances)
        variances = variances + variances.T
        covariance = np.linalg.pinv(np.diag(variances.sum(axis=1)) - variances, 1e-12, True)
        step = covariance @ (surprises - surprises.T).sum(axis=1)
        # Newton's step overshoots where results are one-sided.
        strengths += step / max(1, np.abs(step).max())
        if np.abs(step).max() < SETTLED:
            break
    return ELO_PER_LOGIT * strengths, Z95 * ELO_PER_LOGIT * np.sqrt(covariance.diagonal())


def _standings(
    names: Sequence[str], tallies: np.ndarray, distinct: np.ndarray, seats: int
) -> dict[str, Any]:
    if seats == 2:
        tallies = tallies + tallies.transpose(1, 0, 2)[..., ::-1]
        # Each takes both seats, so a's games against b are b's against a.
        distinct = np.minimum(distinct, distinct.T)
    games = tallies.sum(axis=2)
    counted = np.where(distinct > 0, distinct, games)
    # With two seats, each game is listed from both sides.
    weights = counted / np.maximum(games, 1) / (2 if seats == 2 else 1)
    points = tallies[..., 0] + tallies[..., 1] / seats
    ratings, margins = elo_ratings(points * weights, games * weights, seats)
    order = np.argsort(-ratings, kind="stable").tolist()
    return {
        "standings": [
            {"agent": names[a], "elo": ratings[a]}
            | _record(tallies[a].sum(axis=0), int(counted[a].sum()))
            | {"elo_ci95": [ratings[a] - margins[a], ratings[a] + margins[a]]}
            for a in order
        ],
        "pairs": [
            {"agent": names[a], "opponent": names[b], **_record(tallies[a, b], int(counted[a, b]))}
            for a, b in itertools.permutations(order, 2)
            if games[a, b]
        ],
    }


def _record(tally: np.ndarray, counted: int) -> dict[str, Any]:
    """`counted` is its games, less those that only repeat another."""
    wins, draws, losses = tally.tolist()
    games = wins + draws + losses
    counts = {"episodes": games, "wins": wins, "draws": draws, "losses": losses}
    counts |= {"distinct_games": counted} if counted < games else {}
    if not games:  # Among more seats, the only opponent never plays alone.
        return counts | {"win_rate": None, "ci95": None}
    return counts | {
        "win_rate": wins / games,
        "ci95": wilson_interval(wins * counted / games, counted),
    }


def wins_caption(report: Mapping[str, Any]) -> str:
    games, others = report["pairs"][0]["episodes"], report["seats"] - 1
    copies = f"{others} copies of each column ({1 / (others + 1):.0%} is even)"
    return f"Games won by the row, of {games:,} against {copies if others > 1 else 'each column'}"
