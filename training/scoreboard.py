"""A trained policy beside the env's own players, on the same test seeds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from envs.agents.bots import HEURISTIC, RANDOM
from envs.agents.loading import AgentSource
from envs.seeds import SeedRange
from envs.sources import open_batch
from evaluation.arena import play
from evaluation.display import print_parts, print_table
from evaluation.intervals import holds_zero, mean_over_seeds, with_interval
from evaluation.parallel import open_pool, play_all, play_within
from evaluation.progress import progress_bar
from evaluation.results import Results, after_opening, against, compare, forfeit_notes
from evaluation.runs import START
from training.console import Console
from training.machine import usable_cores
from training.opponents import eval_opponent
from training.runs.folder import RunFolder
from training.settings.schema import Settings

POLICY = "policy"
#: Unless `test_games` is given, the table may take this share of the training time, or this long.
SHARE_OF_TRAINING, MIN_SECONDS = 0.1, 10.0


def scoreboard(
    settings: Settings,
    options: Mapping[str, Any],
    trained_seconds: float | None,
    seeds: Sequence[Path] = (),
) -> dict[str, Any]:
    """Prints the table, and returns the same for the JSON line: the policy's figures at the top.

    With `trained_seconds`, it plays fewer than `test_games` where they would take long. With the
    folders of `seeds`, the policy's figures are their mean, and `seeds` has each one's own.
    """
    shared: dict[str, Any] = {"opponent": eval_opponent(settings), "options": options}
    runs = {each.name: each for each in seeds} or {POLICY: Path(str(settings.save_dir))}
    players: dict[str, AgentSource] = {**runs}
    if (first := RunFolder(next(iter(runs.values())))).started_from():
        players[START] = first.start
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
            return play_within([partial(c, progress=progress) for c in contests], games, seconds)

    with open_pool(cluster=settings.cluster, min_cpus=settings.actors or 1) as pool:
        pool.check_env(settings.env, options, shared["opponent"])
        results = play_each(0)
        if opening := max(each.needed_opening for each in results[: len(runs)]):
            results = play_each(opening)
    if len(results[0].seeds) < games:
        console.say(f"More games would take long. For all of them, give --test-games {games}.")
    played = dict(zip(players, results, strict=True))
    trained = {name: played.pop(name) for name in runs}
    return _show(trained, played, over_seeds=bool(seeds))


def _show(
    trained: Mapping[str, Results], others: Mapping[str, Results], over_seeds: bool
) -> dict[str, Any]:
    first, policies = next(iter(trained.values())), list(trained.values())
    own = {name: results.summary() for name, results in trained.items()}
    policy: dict[str, Any] = _mean_of(list(own.values())) if over_seeds else own[POLICY]
    baselines: dict[str, dict[str, Any]] = {
        name: results.summary() | {"policy_lead": _lead(policies, results)}
        for name, results in others.items()
    }
    mean: dict[str, dict[str, Any]] = {f"mean of {len(own)} seeds": policy} if len(own) > 1 else {}
    score, wins = first.score_name, sorted({name for p in policies for name in p.shown_wins})
    rows = [
        (
            "starting policy" if name == START else name,
            f"{each['episodes']:,}",
            with_interval(each["win_rate"], each["ci95"], ".1%"),
            *(f"{each[key]:,}" if key in each else "" for key in wins),
            with_interval(each["mean_score"], each["score_ci95"], "z.2f"),
            with_interval(lead["difference"], lead["ci95"], "+z.2f")
            if (lead := each.get("policy_lead"))
            else "",
        )
        for name, each in (own | mean | baselines).items()
    ]
    columns = ("player", "games", "win rate", *wins, f"mean {score}", f"policy's lead in {score}")
    played = against(first.opponent) + after_opening(first.opening)
    note = ". Those of the mean and the leads are over seeds" if mean else ""
    print_table(f"On the same test seeds{played}, with 95% intervals{note}", columns, rows)
    print_parts(forfeit_notes((own | baselines).values()))
    opening = {"opening": first.opening} if first.opening else {}
    seeds = {"seeds": list(own.values())} if over_seeds else {}
    return policy | opening | seeds | {"baselines": baselines}


def _mean_of(seeds: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    mean = {key: seeds[0][key] for key in ("opponent", "episodes")}
    for key, ends in (("win_rate", "ci95"), ("mean_score", "score_ci95")):
        runs = [(each[key], each[ends]) for each in seeds]
        mean[key], mean[ends] = mean_over_seeds(runs, is_rate=key == "win_rate")
    return mean


def _lead(policies: Sequence[Results], baseline: Results) -> dict[str, Any]:
    leads = [compare(each, baseline) for each in policies]
    if len(leads) == 1:
        return leads[0]
    lead = {key: leads[0][key] for key in ("opponent", "measure")}
    for key, ends in (("difference", "ci95"), ("win_rate_difference", "win_rate_ci95")):
        lead[key], lead[ends] = mean_over_seeds([(each[key], each[ends]) for each in leads])
    return lead | {"significant": not holds_zero(lead["ci95"])}
