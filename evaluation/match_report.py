"""The report of an evaluation that is played as matches, and its own tables."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from envs.agents.loading import is_name, load_agent
from envs.agents.mix import read_mix
from envs.errors import whole_number
from envs.matches import Conditions, agent_file, match_envs
from evaluation.arena import MAX_EPISODES
from evaluation.cluster import open_cluster
from evaluation.matches import check_agents, play_matches
from evaluation.progress import progress_bar
from evaluation.results import compare
from evaluation.spreading import play_all

#: A match can take seconds, so the batched arena's default would take an hour.
DEFAULT_MATCHES = 20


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
            count = whole_number("episodes", count, 1, MAX_EPISODES)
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
