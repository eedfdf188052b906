"""A trained policy beside the env's own players, on the same test seeds."""

from __future__ import annotations

import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from envs.agents.bots import HEURISTIC, RANDOM
from envs.agents.loading import AgentSource
from envs.seeds import SeedRange
from envs.sources import open_batch
from evaluation.arena import play
from evaluation.display import print_parts, print_table
from evaluation.intervals import interval_text
from evaluation.parallel import open_pool, play_all
from evaluation.progress import progress_bar
from evaluation.results import Results, after_opening, against, compare, forfeit_notes
from training.console import Console
from training.machine import usable_cores
from training.opponents import eval_opponent
from training.settings.schema import Settings

POLICY = "policy"
#: Unless `test_games` is given, the table may take this share of the training time, or this long.
SHARE_OF_TRAINING, MIN_SECONDS = 0.1, 10.0
#: It is then played in rounds, each of which multiplies the games so far.
FIRST_GAMES, GROWTH = 16, 4


def scoreboard(
    settings: Settings, options: Mapping[str, Any], trained_seconds: float | None
) -> dict[str, Any]:
    """Prints the table, and returns the same for the JSON line: the policy's figures at the top.

    With `trained_seconds`, it plays fewer than `test_games` where they would take long.
    """
    shared: dict[str, Any] = {"opponent": eval_opponent(settings), "options": options}
    players: dict[str, AgentSource] = {POLICY: Path(str(settings.save_dir))}
    with open_batch(settings.env, 1, **shared) as batch:
        players |= {HEURISTIC: HEURISTIC} if HEURISTIC in batch.agents else {}
    players |= {RANDOM: RANDOM}
    if not settings.cluster:
        shared |= {"threads": settings.threads or usable_cores(), "workers": settings.workers}
    test = partial(
        play,
        env=settings.env,
        episodes=settings.test_games,
        seed_range=SeedRange.TEST,
        impatient=True,
    )
    console, games = Console(settings.verbose), settings.test_games
    console.say(f"Playing test games: up to {games:,} for each of {len(players)} players.")

    def play_each(opening: int) -> list[Results]:
        contests = [partial(test, agent, opening=opening, **shared) for agent in players.values()]
        with progress_bar(games * len(players), settings.verbose > 0) as progress:
            if settings.cluster or trained_seconds is None:
                return play_all(contests, games, progress, pool)
            seconds = max(SHARE_OF_TRAINING * trained_seconds, MIN_SECONDS)
            return _play_within([partial(c, progress=progress) for c in contests], games, seconds)

    with open_pool(cluster=settings.cluster, min_cpus=settings.actors or 1) as pool:
        pool.check_env(settings.env, options, shared["opponent"])
        if opening := (results := play_each(0))[0].needed_opening:
            results = play_each(opening)
    if len(results[0].seeds) < games:
        console.say(f"More games would take long. For all of them, give --test-games {games}.")
    return _show(dict(zip(players, results, strict=True)))


def _play_within(contests: list[partial[Results]], games: int, seconds: float) -> list[Results]:
    """Every player gets the same first games, and none is cut short, which would skew them."""
    deadline, played = time.monotonic() + seconds, 0
    rounds: list[list[Results]] = []
    while played < games:
        began, part = time.monotonic(), slice(played, min(played * GROWTH or FIRST_GAMES, games))
        rounds.append([each(part=part) for each in contests])
        played, now = part.stop, time.monotonic()
        if now + GROWTH * (now - began) > deadline:
            break
    return [first.followed_by(later) for first, *later in zip(*rounds, strict=True)]


def _show(games: Mapping[str, Results]) -> dict[str, Any]:
    policy, score = games[POLICY], games[POLICY].score_name
    summaries = {name: results.summary() for name, results in games.items()}
    leads = {name: compare(policy, results) for name, results in games.items() if name != POLICY}
    wins = policy.shown_wins
    rows = [
        (
            name,
            f"{each['episodes']:,}",
            _with_interval(each["win_rate"], each["ci95"], ".1%"),
            *(f"{each[key]:,}" for key in wins),
            _with_interval(each["mean_score"], each["score_ci95"], ".2f"),
            _with_interval(leads[name]["difference"], leads[name]["ci95"], "+.2f")
            if name in leads
            else "",
        )
        for name, each in summaries.items()
    ]
    columns = ("player", "games", "win rate", *wins, f"mean {score}", f"policy's lead in {score}")
    played = against(policy.opponent) + after_opening(policy.opening)
    title = f"On the same test seeds{played}, with 95% intervals"
    print_table(title, columns, rows)
    print_parts(forfeit_notes(summaries.values()))
    baselines = {name: summaries[name] | {"policy_lead": lead} for name, lead in leads.items()}
    opening = {"opening": policy.opening} if policy.opening else {}
    return summaries[POLICY] | opening | {"baselines": baselines}


def _with_interval(value: float, interval: list[float] | None, style: str) -> str:
    bounds = f" ({interval_text(interval, style)})" if interval else ""
    return f"{value:{style}}{bounds}"
