"""A whole evaluation on the test seeds: an agent, its rival, and each rung of the env's ladder."""

from __future__ import annotations

import os
import sys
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
from evaluation.arena import MOST_EPISODES, play
from evaluation.cluster import open_cluster
from evaluation.command import print_table
from evaluation.match_report import print_match_tables, report_matches
from evaluation.matches import needs_matches
from evaluation.progress import progress_bar
from evaluation.results import compare
from evaluation.spreading import play_all

REPORT_VERSION = 1
DEFAULT_EPISODES = 1000
LABELS_SHOWN = 3
EVERY_ENVS_MEANS = ("mean_return", "mean_turns", "mean_score")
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
) -> dict[str, Any]:
    """What `python -m evaluation.evaluate` prints, as plain JSON. `rival` is its `--compare`."""
    names = [agent] if rival is None else [agent, rival]
    conditions = Conditions(engine, overage, inspect)
    if crosscheck or needs_matches([*names, opponent], conditions):
        if options or reset_options:
            raise SparringError(
                "A match is the competition's game, and takes no env options. Leave them out."
            )
        return {"version": REPORT_VERSION} | report_matches(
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
    episodes = DEFAULT_EPISODES if episodes is None else episodes
    episodes = whole_number("episodes", episodes, 1, MOST_EPISODES)
    loaded = [name if is_name(name) else load_agent(name, greedy=greedy) for name in names]
    model = next((each for each in loaded if isinstance(each, Bot)), None)
    env = env or _own_env(model)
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
    return report


def _builder_name(build: Any) -> str:
    return f"{build.__module__}:{build.__name__}" if hasattr(build, "__name__") else repr(build)


def _own_env(model: Bot | None) -> str:
    if model is not None and model.needs_env:
        raise SparringError(
            f"{model.name} was trained on an env that has no id. "
            "Name the function that builds it, as --env my_module:build_env."
        )
    return (model and model.env_id) or DEFAULT_ENV


def print_report(report: Mapping[str, Any]) -> None:
    """The tables for people, on stderr."""
    ladder = next((key for key in report if key.startswith("by_")), None)
    rows: Mapping[str, Any] = report[ladder] if ladder else {"all": report}
    first = ladder.removeprefix("by_") if ladder else "games"
    games = report["episodes"]
    title = f"{report['agent']} on {report['env']}: {games:,} game{'s' * (games > 1)}"
    title += " a row" if ladder else ""
    _print_rows(title, first, rows)
    if causes := [row["first_failure"] for row in rows.values() if "first_failure" in row]:
        print(f"warning: A fault in the env cut a game short: {causes[0]}", file=sys.stderr)
    if "engine" in report:
        print_match_tables(report)
    if "compare" not in report:
        return
    rival, measure = report["compare"]["agent"], report["compare"]["measure"]
    pairs = {name: row["compare"] for name, row in rows.items()}
    _print_rows(f"{rival} on the same games", first, {n: pairs[n]["result"] for n in pairs})
    lines = [
        (
            name,
            f"{pair['difference']:+.3f}",
            _interval(pair["ci95"], "+.3f"),
            ("better" if pair["difference"] > 0 else "worse") if pair["significant"] else "unclear",
            f"{pair['win_rate_difference']:+.1%}",
        )
        for name, pair in pairs.items()
    ]
    columns = (first, measure, "95% interval", "verdict", "win rate")
    print_table(f"{report['agent']} less {rival}, game by game", columns, lines)


def _print_rows(title: str, first: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
    """One result gets a line for each figure. Several get a row each, with the main figures."""
    results = list(rows.values())
    counts = [key for key in ("draws", "truncated", "failed") if any(row[key] for row in results)]
    means = [key for key in results[0] if key.startswith("mean_")]
    if len(results) > 1:
        own_stats = [key for key in means if key not in EVERY_ENVS_MEANS]
        means = [*own_stats[:1], "mean_score"]
    cells = [_cells(row, counts, means) for row in results]
    if len(results) == 1:
        print_table(title, ("figure", "value"), cells[0].items())
    else:
        lines = [[name, *row.values()] for name, row in zip(rows, cells, strict=True)]
        print_table(title, (first, *cells[0]), lines)


def _cells(row: Mapping[str, Any], counts: list[str], means: list[str]) -> dict[str, str]:
    cells = {"win rate": f"{row['win_rate']:.1%}", "95% interval": _interval(row["ci95"], ".1%")}
    cells |= {key: f"{row[key]:,}" for key in counts}
    cells |= {key.removeprefix("mean_"): f"{row[key]:.2f}" for key in means}
    for key in row:
        if key.startswith("losses_by_"):
            cells[key] = _commonest(row[key], row["losses"])
    return {name.replace("_", " "): cell for name, cell in cells.items()}


def _commonest(counts: Mapping[str, int], losses: int) -> str:
    shown = list(counts.items())[:LABELS_SHOWN]
    return "\n".join(f"{label} {count / losses:.0%}" for label, count in shown) or "none"


def _interval(ends: list[float] | None, style: str) -> str:
    return "none" if ends is None else f"{ends[0]:{style}} to {ends[1]:{style}}"
