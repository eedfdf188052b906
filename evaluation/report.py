"""A whole evaluation on the test seeds: an agent, its rival, and each rung of the env's ladder."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from envs.agents.bots import RANDOM, Bot
from envs.agents.loading import as_agent, is_name, load_agent
from envs.errors import SparringError
from envs.registry import DEFAULT_ENV, ENTRIES
from envs.sources import Source, open_batch
from evaluation.arena import play
from evaluation.command import print_table
from evaluation.results import compare

REPORT_VERSION = 1
LABELS_SHOWN = 3
AgentName = str | os.PathLike[str]


def evaluate(
    agent: AgentName,
    env: Source | None = None,
    episodes: int = 1000,
    *,
    options: Mapping[str, Any] | None = None,
    opponent: AgentName = RANDOM,
    rival: AgentName | None = None,
    reset_options: Mapping[str, Any] | None = None,
    seed: int = 0,
    greedy: bool = True,
    threads: int = 1,
    workers: int = 0,
    show_progress: bool = False,
) -> dict[str, Any]:
    """What `python -m evaluation.evaluate` prints, as plain JSON. `rival` is its `--compare`."""
    names = [agent] if rival is None else [agent, rival]
    loaded = [name if is_name(name) else load_agent(name, greedy=greedy) for name in names]
    model = next((each for each in loaded if isinstance(each, Bot)), None)
    env = env or _own_env(model)
    env_id = env if isinstance(env, str) else None
    own_options = model.env_options if model and model.env_id == env_id else {}
    chosen = {**own_options, **(options or {})}
    with open_batch(env, 1, options=chosen, opponent=opponent) as batch:
        players = [as_agent(each, batch, env, greedy) for each in loaded]

    entry = ENTRIES.get(env_id or "")
    ladder, rungs = None, [chosen]
    if entry and entry.ladder and not reset_options and entry.ladder[0] not in (options or {}):
        ladder, values = entry.ladder
        chosen = {ladder: entry.defaults()[ladder], **chosen}
        rungs = [chosen | {ladder: value} for value in values]
        rungs += [] if chosen in rungs else [chosen]

    with _progress(episodes * len(rungs) * len(players), show_progress) as progress:
        run = partial(play, env=env, episodes=episodes, seed=seed, opponent=opponent)
        run = partial(run, reset_options=reset_options, threads=threads, workers=workers)
        rows = []
        for rung in rungs:
            ours, *theirs = (run(player, options=rung, progress=progress) for player in players)
            rows.append(ours.summary())
            for baseline in theirs:
                paired = {"agent": str(rival), **compare(ours, baseline)}
                rows[-1]["compare"] = paired | {"result": baseline.summary()}

    report = {
        "version": REPORT_VERSION,
        "env": env_id or _builder_name(env),
        "options": chosen,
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


@contextmanager
def _progress(games: int, wanted: bool) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    hidden = not (wanted and console.is_terminal)
    with Progress(console=console, transient=True, disable=hidden, redirect_stdout=False) as bar:
        yield partial(bar.advance, bar.add_task("Playing", total=games))


def print_report(report: Mapping[str, Any]) -> None:
    """The tables for people, on stderr."""
    ladder = next((key for key in report if key.startswith("by_")), None)
    rows: Mapping[str, Any] = report[ladder] if ladder else {report["env"]: report}
    first = ladder.removeprefix("by_") if ladder else "env"
    games = report["episodes"]
    title = f"{report['agent']} on {report['env']}: {games:,} game{'s' * (games > 1)}"
    title += " a row" if ladder else ""
    _print_rows(title, first, rows)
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
            f"{pair['win_rate_difference']:+.1%}",
            _interval(pair["win_rate_ci95"], "+.1%"),
            (f"better {measure}" if pair["difference"] > 0 else f"worse {measure}")
            if pair["significant"]
            else "too close to call",
        )
        for name, pair in pairs.items()
    ]
    columns = (first, measure, "95% interval", "win rate", "95% interval", "verdict")
    print_table(f"{report['agent']} less {rival}, game by game", columns, lines)


def _print_rows(title: str, first: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
    """Leaves out a count that is zero in every row, and the mean of the first column."""
    sample = next(iter(rows.values()))
    counts = [key for key in ("draws", "truncated", "failed") if any(r[key] for r in rows.values())]
    means = [key for key in sample if key.startswith("mean_") and key != f"mean_{first}"]
    causes = [key for key in sample if key.startswith("losses_by_")]
    columns = [first, "win rate", "95% interval", *counts]
    columns += [key.removeprefix("mean_").replace("_", " ") for key in (*means, *causes)]
    lines = [
        [
            name,
            f"{row['win_rate']:.1%}",
            _interval(row["ci95"], ".1%"),
            *(f"{row[key]:,}" for key in counts),
            *(f"{row[key]:.2f}" for key in means),
            *(_commonest(row[key], row["losses"]) for key in causes),
        ]
        for name, row in rows.items()
    ]
    print_table(title, columns, lines)


def _commonest(counts: Mapping[str, int], losses: int) -> str:
    shown = list(counts.items())[:LABELS_SHOWN]
    return "\n".join(f"{label} {count / losses:.0%}" for label, count in shown)


def _interval(ends: list[float] | None, style: str) -> str:
    return "none" if ends is None else f"{ends[0]:{style}} to {ends[1]:{style}}"
