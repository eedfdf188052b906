"""A trained policy beside the env's own players, on the same test seeds."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from envs.agents.bots import RANDOM
from envs.agents.loading import AgentSource
from envs.seeds import SeedRange
from envs.sources import open_batch
from evaluation.arena import play
from evaluation.cluster import open_cluster
from evaluation.command import print_table
from evaluation.intervals import interval_text
from evaluation.results import Results, compare
from evaluation.spreading import play_all
from training.machine import usable_cores
from training.opponents import HEURISTIC, eval_opponent
from training.settings.schema import Settings

POLICY = "policy"


def play_test_games(settings: Settings, options: Mapping[str, Any]) -> dict[str, Results]:
    """The run's best model, and then each baseline that the env has, the strongest first."""
    shared: dict[str, Any] = {"opponent": eval_opponent(settings), "options": options}
    players: dict[str, AgentSource] = {POLICY: Path(str(settings.save_dir))}
    with open_batch(settings.env, 1, **shared) as batch:
        players |= {HEURISTIC: HEURISTIC} if HEURISTIC in batch.agents else {}
    players |= {RANDOM: RANDOM}
    if not settings.cluster:
        shared |= {"threads": settings.threads or usable_cores(), "workers": settings.workers}
    test = partial(play, env=settings.env, episodes=settings.test_games, seed_range=SeedRange.TEST)
    contests = [partial(test, agent, **shared) for agent in players.values()]
    with open_cluster(settings.cluster, settings.actors or 1) as cluster:
        results = play_all(contests, settings.test_games, None, cluster)
    return dict(zip(players, results, strict=True))


def show_scoreboard(games: Mapping[str, Results]) -> dict[str, Any]:
    """Prints the table, and returns the same for the JSON line: the policy's figures at the top."""
    policy, score = games[POLICY], games[POLICY].score_name
    summaries = {name: results.summary() for name, results in games.items()}
    leads = {name: compare(policy, results) for name, results in games.items() if name != POLICY}
    rows = [
        (
            name,
            f"{each['episodes']:,}",
            _with_interval(each["win_rate"], each["ci95"], ".1%"),
            _with_interval(each["mean_score"], each["score_ci95"], ".2f"),
            _with_interval(leads[name]["difference"], leads[name]["ci95"], "+.2f")
            if name in leads
            else "",
        )
        for name, each in summaries.items()
    ]
    columns = ("player", "games", "win rate", f"mean {score}", f"policy's lead in {score}")
    print_table("On the same test seeds, with 95% intervals", columns, rows)
    baselines = {name: summaries[name] | {"policy_lead": lead} for name, lead in leads.items()}
    return summaries[POLICY] | {"baselines": baselines}


def _with_interval(value: float, interval: list[float] | None, style: str) -> str:
    bounds = f" ({interval_text(interval, style)})" if interval else ""
    return f"{value:{style}}{bounds}"
