"""The checks that stand between a candidate and production."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from envs.agents.bots import RANDOM
from envs.agents.loading import AgentSource, as_agent
from envs.agents.protocol import name_of
from envs.errors import SparringError, whole_number
from envs.options import for_report
from envs.sources import Source, open_batch
from evaluation.contest import Contest
from evaluation.progress import progress_bar
from evaluation.report import default_opponent
from evaluation.results import WINS_SUFFIX, compare
from evaluation.values import find_env
from harnesses.kinds import expand_home
from training.console import Console
from training.export.shipping import check_export, env_of, find_export
from training.games import training_of
from training.promote.production import Production

DEFAULT_GAMES, DEFAULT_STATES = 1_000, 20_000


def promote(
    candidate: str | os.PathLike[str],
    to: str | os.PathLike[str],
    *,
    games: int = DEFAULT_GAMES,
    margin: float = 0.0,
    check_states: int = DEFAULT_STATES,
    seed: int = 0,
    env: Source | None = None,
    env_args: Mapping[str, Any] | None = None,
    opponent: AgentSource | None = None,
    baseline: AgentSource = RANDOM,
    threads: int = 1,
    dry_run: bool = False,
    verbose: int = 1,
) -> dict[str, Any]:
    """What `python -m training.promote` does and prints. A failed check changes nothing."""
    games, states = whole_number("games", games, 2), whole_number("check_states", check_states, 1)
    seed, threads = whole_number("seed", seed, 0), whole_number("threads", threads, 1)
    if not 0 <= margin < math.inf:
        raise SparringError(f"margin is {margin}. Make it 0 or more, in the units of the score.")
    # It is read once, so a run that is still training cannot change what is installed.
    bot = find_export(candidate, env := find_env(env))
    rules, folder = training_of(env or bot.env_id).promotion, expand_home(to).resolve()
    production = Production(folder.parent if folder.name == rules.part else folder)
    part = None if production.holds(None) else rules.part
    partners = {
        option: str(production.folder(other))
        for option, other in rules.partners.items()
        if production.holds(other)
    }
    env, options = env_of(bot, env, partners | dict(env_args or {}))
    opponent = opponent or default_opponent(bot, env, options)
    old_files, old = production.files(part), production.policy(part)
    if old and old.env_id != bot.env_id:
        raise SparringError(
            f"{old.name} is a policy for {old.env_id or 'an env with no id'}, and {bot.name} for "
            f"{bot.env_id or 'an env with no id'}. Give --to the candidate's own production folder."
        )
    with open_batch(env, 1, opponent=opponent, options=options) as batch:
        ours, theirs = (as_agent(each, batch, env, greedy=True) for each in (bot, old or baseline))
    contest = Contest(ours, theirs, env, options, opponent, games, seed, threads, verbose > 0)

    checks = {
        "export_parity": lambda _: _parity(check_export(bot, states, contest.env, options), states),
        **rules.checks,
        "paired_evaluation": lambda contest: paired_evaluation(contest, margin),
    }
    results, console = {}, Console(verbose)
    for name, check in checks.items():
        console.say(f"Checking: {name.replace('_', ' ')}.")
        results[name] = check(contest)
    report = {
        "candidate": bot.name,
        "incumbent": old.name if old else name_of(baseline),
        "to": str(production.folder(part)),
        "env": for_report(env),
        "options": for_report(options),
        "opponent": results["paired_evaluation"]["opponent"],
        "seed": seed,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "checks": results,
        "passed": all(result["passed"] for result in results.values()),
    }
    if dry_run or not report["passed"]:
        return report | {"promoted": False, "kept": None}
    with production.locked():
        if production.files(part) != old_files:
            raise SparringError(f"{report['to']} changed during the checks. Run again.")
        kept = production.install(part, bot.policy.files, report)
    return report | {"promoted": True, "kept": kept}


def roll_back(to: str | os.PathLike[str]) -> dict[str, Any]:
    """Brings back the policy that the last promotion into `to` replaced."""
    production, part = Production(to).as_part()
    if not production.history.is_dir():
        raise production.nothing_kept()
    with production.locked():
        return production.roll_back(part)


def paired_evaluation(contest: Contest, margin: float) -> dict[str, Any]:
    """Passes if the whole 95% interval of the candidate's lead lies above `-margin`."""
    with progress_bar(2 * contest.games, contest.show_progress) as progress:
        ours, theirs = contest.play(contest.games, contest.seed, progress)
    paired = compare(ours, theirs)
    low, high = paired["ci95"]
    summary = (
        f"{paired['measure']} {ours.mean_score:.4g} against {theirs.mean_score:.4g}: a lead of "
        f"{low:+.3g} to {high:+.3g}, which must be above {0 - margin:g}"
    )
    result = {"passed": low > -margin, "summary": summary, "games": contest.games, "margin": margin}
    result |= {**paired, "win_rates": [ours.win_rate, theirs.win_rate]}
    for name in (name for name in ours.spec.stats if name.endswith(WINS_SUFFIX)):
        result[name] = [each.summary()[name] for each in (ours, theirs)]
        if any(result[name]):
            result["summary"] += "; {} {:,} and {:,}".format(name.replace("_", " "), *result[name])
    return result


def _parity(result: dict[str, Any], wanted: int) -> dict[str, Any]:
    summary = (
        f"{result['different']:,} decisions and {result['wrong_values']:,} values of "
        f"{result['states']:,} differ from torch's"
    )
    return result | {"passed": result["passed"] and result["states"] == wanted, "summary": summary}
