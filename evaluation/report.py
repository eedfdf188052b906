"""A whole evaluation on the test seeds: an agent, its rival, and each rung of the env's ladder."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

from envs.agents.bots import RANDOM, Bot
from envs.agents.loading import as_agent, is_name, load_agent, options_for
from envs.errors import SparringError, whole_number
from envs.matches import NATIVE, Conditions
from envs.registry import DEFAULT_ENV, ENTRIES
from envs.secret_options import without_secrets
from envs.sources import Source, open_batch
from evaluation.arena import MAX_EPISODES, play
from evaluation.cluster import open_cluster
from evaluation.match_report import report_matches
from evaluation.matches import needs_matches
from evaluation.progress import progress_bar
from evaluation.report_tables import Report
from evaluation.results import compare
from evaluation.spreading import play_all

REPORT_VERSION = 1
DEFAULT_EPISODES = 1000
AgentName = str | os.PathLike[str]


def evaluate(
    agent: AgentName,
    env: Source | None = None,
    episodes: int | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    opponent: AgentName = RANDOM,
    rival: AgentName | None = None,
    reset_options: Mapping[str, Any] | None = None,
    seed: int = 0,
    greedy: bool = True,
    threads: int = 1,
    workers: int = 0,
    cluster: str | None = None,
    engine: str = NATIVE,
    overage: float | None = None,
    inspect: bool = False,
    crosscheck: int = 0,
    show_progress: bool = False,
) -> Report:
    """What `python -m evaluation.evaluate` prints, as plain JSON. `rival` is its `--compare`."""
    names = [agent] if rival is None else [agent, rival]
    conditions = Conditions(engine, overage, inspect)
    if crosscheck or needs_matches([*names, opponent], conditions):
        if options or reset_options:
            raise SparringError(
                "A match is the competition's game, and takes no env options. Leave them out."
            )
        matches = report_matches(
            agent,
            env,
            episodes,
            conditions,
            opponent=opponent,
            rival=rival,
            crosscheck=crosscheck,
            seed=seed,
            greedy=greedy,
            workers=workers,
            cluster=cluster,
            show_progress=show_progress,
        )
        return Report(version=REPORT_VERSION, **matches)
    episodes = DEFAULT_EPISODES if episodes is None else episodes
    episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    loaded = [name if is_name(name) else load_agent(name, greedy=greedy) for name in names]
    model = next((each for each in loaded if isinstance(each, Bot)), None)
    env = env or own_env(model)
    env_id = env if isinstance(env, str) else None
    own_options = model.env_options if model and model.env_id == env_id else {}
    chosen = {**own_options, **(options or {})}
    players = []
    for each in loaded:
        with open_batch(env, 1, options=options_for(each, env, chosen), opponent=opponent) as batch:
            players.append(as_agent(each, batch, env, greedy))

    entry = ENTRIES.get(env_id or "")
    ladder, rungs = None, [chosen]
    if entry and entry.ladder and not reset_options and entry.ladder[0] not in (options or {}):
        ladder, values = entry.ladder
        chosen = {ladder: entry.defaults()[ladder], **chosen}
        rungs = [chosen | {ladder: value} for value in values]
        rungs += [] if chosen in rungs else [chosen]

    run = partial(play, env=env, episodes=episodes, seed=seed, opponent=opponent)
    run = partial(run, reset_options=reset_options, threads=threads, workers=workers)
    contests = [partial(run, player, options=rung) for rung in rungs for player in players]
    games = episodes * len(contests)
    with open_cluster(cluster) as nodes, progress_bar(games, show_progress) as progress:
        if nodes:
            nodes.check_env(env, chosen, opponent)
        results = iter(play_all(contests, episodes, progress, nodes, max(threads, workers)))
    rows = []
    for _ in rungs:
        ours, *theirs = (next(results) for _ in players)
        rows.append(ours.summary())
        for baseline in theirs:
            paired = {"agent": str(rival), **compare(ours, baseline)}
            rows[-1]["compare"] = paired | {"result": baseline.summary()}

    report = {
        "version": REPORT_VERSION,
        "env": env_id or _builder_name(env),
        "options": without_secrets(options_for(players[0], env, chosen)),
        "agent": str(agent),
        "seed": seed,
        "greedy": greedy,
        **({"reset_options": dict(reset_options)} if reset_options else {}),
        **rows[rungs.index(chosen)],
    }
    if ladder:
        by_value = zip(rungs, rows, strict=True)
        report[f"by_{ladder}"] = {str(rung[ladder]): row for rung, row in by_value}
    return Report(report)


def _builder_name(build: Any) -> str:
    return f"{build.__module__}:{build.__name__}" if hasattr(build, "__name__") else repr(build)


def own_env(model: Bot | None) -> str:
    if model is not None and model.needs_env:
        raise SparringError(
            f"{model.name} was trained on an env that has no id. "
            "Name the function that builds it, as --env my_module:build_env."
        )
    return (model and model.env_id) or DEFAULT_ENV
