"""The report of an evaluation that is played as matches, and its own tables."""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from envs.agents.loading import is_name, load_agent
from envs.agents.mix import read_mix
from envs.errors import whole_number
from envs.matches import Conditions, agent_file, match_envs
from evaluation.arena import MOST_EPISODES
from evaluation.cluster import open_cluster
from evaluation.command import print_table
from evaluation.matches import check_agents, play_matches
from evaluation.progress import progress_bar
from evaluation.results import compare
from evaluation.spreading import play_all

#: A match can take seconds, so the batched arena's default would take an hour.
DEFAULT_MATCHES = 20
FORFEITS_SHOWN = 10
LONGEST_VALUE = 300


def report_matches(
    agent: Any,
    env: Any,
    episodes: int | None,
    conditions: Conditions,
    *,
    opponent: Any,
    rival: Any,
    crosscheck: int,
    seed: int,
    greedy: bool,
    workers: int,
    cluster: str | None,
    show_progress: bool,
) -> dict[str, Any]:
    """With `crosscheck` and no `episodes`, the figures are those of the cross-checked games."""
    env = env or _own_env(agent)
    crosscheck = whole_number("crosscheck", crosscheck, 0)
    if episodes is None and (rival is not None or not crosscheck):
        episodes = DEFAULT_MATCHES
    games = crosscheck + whole_number("episodes", episodes or 0, 0) * (1 + (rival is not None))
    players = [agent] if rival is None else [agent, rival]
    everyone = [*players, *(member for member, _ in read_mix(opponent))]
    check = partial(check_agents, everyone, env, replace(conditions, crosscheck=bool(crosscheck)))
    check()
    with open_cluster(cluster) as nodes, progress_bar(games, show_progress) as progress:
        if nodes:
            nodes.check(check)

        def play(players: list[Any], count: int, conditions: Conditions) -> list[Any]:
            count = whole_number("episodes", count, 1, MOST_EPISODES)
            how = {"opponent": opponent, "seed": seed, "greedy": greedy, "workers": workers}
            each = [partial(play_matches, one, env, count, conditions, **how) for one in players]
            return play_all(each, count, progress, nodes, max(workers, 1))

        report = {}
        if crosscheck:
            (ours,) = play([agent], crosscheck, replace(conditions, crosscheck=True))
            report["crosscheck"] = ours.crosscheck()
        if episodes is not None:
            ours, *rivals = play(players, episodes, conditions)
            for theirs in rivals:
                paired = {"agent": str(rival), **compare(ours, theirs)}
                report["compare"] = paired | {"result": theirs.summary()}
    played = {"env": env, "engine": conditions.engine, "options": {}, "agent": str(agent)}
    played |= {"opponent": str(opponent), "seed": seed, "greedy": greedy}
    return played | ours.summary() | report


def _own_env(agent: Any) -> str:
    """A model's own if that has matches. If not, the first that has, which then refuses it."""
    choices = match_envs()
    own = None if agent_file(agent) or is_name(agent) else load_agent(agent).env_id
    return own if own in choices else choices[0]


def print_match_tables(report: Mapping[str, Any]) -> None:
    sides = ("", report["agent"], report["opponent"])
    times = [
        (label, *(f"{report[side + key]:.3f} s" for side in ("", "opponent_")))
        for label, key in (("slowest turn", "slowest_turn_s"), ("overage used", "overage_used_s"))
    ]
    forfeits = Counter(forfeit["by"] for forfeit in report["forfeits"])
    times.append(("forfeits", f"{forfeits['agent']:,}", f"{forfeits['opponent']:,}"))
    print_table(f"Time, in the {report['engine']} engine", sides, times)
    if inspection := report.get("inspect"):
        rows = [
            (name.replace("_", " "), f"{mean:,.1f}", f"{inspection['opponent'][name]:,.1f}")
            for name, mean in inspection["agent"].items()
        ]
        print_table("Play, for a seat in one game", sides, rows)
        _say("Mistakes, from lost games first:", inspection["mistakes"])
    reasons = [
        f"seed {each['seed']}, seat {each['seat']}: {report[each['by']]}, {each['reason']}"
        for each in report["forfeits"]
    ]
    if (more := len(reasons) - FORFEITS_SHOWN) > 0:
        reasons[FORFEITS_SHOWN:] = [f"and {more:,} more, which the JSON lists"]
    _say("Forfeits:", reasons)
    if check := report.get("crosscheck"):
        _print_crosscheck(check)


def _print_crosscheck(check: Mapping[str, Any]) -> None:
    print(f"Crosscheck: {check['identical']} of {check['games']} games identical.", file=sys.stderr)
    if first := check["first_difference"]:
        _say(
            f"First difference: seed {first['seed']}, turn {first['decision']}, {first['field']}",
            [
                f"{side}: {json.dumps(first[side])[:LONGEST_VALUE]}"
                for side in ("expected", "found")
            ],
        )


def _say(heading: str, lines: list[str]) -> None:
    if lines:
        print("\n  ".join([heading, *lines]), file=sys.stderr)
