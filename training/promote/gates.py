"""The checks that stand between a candidate and production."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from envs.agents.loading import as_agent
from envs.agents.protocol import name_of
from envs.errors import SparringError
from envs.options import for_report
from envs.sources import open_batch
from evaluation.contest import Contest
from evaluation.progress import progress_bar
from evaluation.report import default_opponent
from evaluation.results import WINS_SUFFIX, Results, after_opening, compare
from evaluation.values import ENV, ENV_OPTIONS, find_env
from harnesses.command import REQUIRED, flag, read_keywords
from harnesses.kinds import SWITCH, count, number, path, text, text_or_code
from training.console import Console
from training.export.shipping import check_export, env_of, find_export
from training.games import training_of
from training.promote.production import Production


@dataclass(frozen=True)
class PromoteSettings:
    to: Path = flag(REQUIRED, path("DIR"), "The production folder.")
    candidate: str | None = flag(
        None,
        text("CANDIDATE"),
        "A run, which stands for its best model, or a checkpoint, an export or pretrained.",
        positional=True,
    )
    dry_run: bool = flag(False, SWITCH, "Make the checks, and change nothing.")
    games: int = flag(1_000, count(2), "Test games for each of the two policies.")
    margin: float = flag(
        0.0, number(), "How much worse in score the candidate may be. With 0, it must be better."
    )
    check_states: int = flag(
        20_000, count(), "Real decisions on which its export must agree with torch."
    )
    seed: int = flag(0, count(0), "Picks which test games are played.")
    env: Any = flag(None, ENV, "An id, or module:function. Unset, the candidate's own.")
    env_args: Mapping[str, Any] = flag(
        {}, ENV_OPTIONS, "An option of the env. It can be repeated.", aliases=("env_arg",)
    )
    opponent: Any = flag(
        None,
        text_or_code("AGENT"),
        "Plays the other seats. Unset, the run's evaluation opponent, or else the game's script.",
    )
    baseline: Any = flag(
        "random", text_or_code("AGENT"), "What the candidate must beat while production is empty."
    )
    threads: int = flag(1, count(), "Threads that step a native env.")


def promote(
    candidate: str | os.PathLike[str], to: str | os.PathLike[str], verbose: int = 1, **keywords: Any
) -> dict[str, Any]:
    """Takes the flags of `python -m training.promote`. A failed check changes nothing."""
    settings = PromoteSettings(**read_keywords([PromoteSettings], {"to": to, **keywords})[0])
    games, states, seed = settings.games, settings.check_states, settings.seed
    # It is read once, so a run that is still training cannot change what is installed.
    bot = find_export(candidate, env := find_env(settings.env), settings.env_args)
    rules, folder = training_of(env or bot.env_id).promotion, settings.to.resolve()
    production = Production(folder.parent if folder.name == rules.part else folder)
    part = None if production.holds(None) else rules.part
    partners = {
        option: str(production.folder(other))
        for option, other in rules.partners.items()
        if production.holds(other)
    }
    env, options = env_of(bot, env, partners | dict(settings.env_args))
    opponent = settings.opponent or default_opponent(bot, env, options)
    old_files, old = production.files(part), production.policy(part)
    if old and old.env_id != bot.env_id:
        raise SparringError(
            f"{old.name} is a policy for {old.env_id or 'an env with no id'}, and {bot.name} for "
            f"{bot.env_id or 'an env with no id'}. Give --to the candidate's own production folder."
        )
    with open_batch(env, 1, opponent=opponent, options=options) as batch:
        players = (bot, old or settings.baseline)
        ours, theirs = (as_agent(each, batch, env, greedy=None) for each in players)
    contest = Contest(
        ours, theirs, env, options, opponent, games, seed, settings.threads, verbose > 0
    )

    checks = {
        "export_parity": lambda _: _parity(check_export(bot, states, contest.env, options), states),
        **rules.checks,
        "paired_evaluation": lambda contest: paired_evaluation(contest, settings.margin),
    }
    results, console = {}, Console(verbose)
    for name, check in checks.items():
        console.say(f"Checking: {name.replace('_', ' ')}.")
        results[name] = check(contest)
    report = {
        "candidate": bot.name,
        "incumbent": old.name if old else name_of(settings.baseline),
        "to": str(production.folder(part)),
        "env": for_report(env),
        "options": for_report(options),
        "opponent": results["paired_evaluation"]["opponent"],
        "seed": seed,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "checks": results,
        "passed": all(result["passed"] for result in results.values()),
    }
    if settings.dry_run or not report["passed"]:
        return report | {"promoted": False, "kept": None}
    with production.locked():
        if production.files(part) != old_files:
            raise SparringError(f"{report['to']} changed during the checks. Run again.")
        kept = production.install(part, bot.policy.files, report)
    return report | {"promoted": True, "kept": kept}


def paired_evaluation(contest: Contest, margin: float) -> dict[str, Any]:
    """Passes if the whole 95% interval of the candidate's lead lies above `-margin`."""

    def play(opening: int) -> tuple[Results, Results]:
        with progress_bar(2 * contest.games, contest.show_progress) as progress:
            return contest.play(contest.games, contest.seed, progress, opening=opening)

    ours, theirs = play(0)
    if opening := ours.needed_opening or theirs.needed_opening:
        ours, theirs = play(opening)
    paired = compare(ours, theirs)
    # Games that are too short for an opening, and have no chance, give the lead exactly.
    low, high = paired["ci95"] or [paired["difference"]] * 2
    summary = (
        f"{paired['measure']} {ours.mean_score:.4g} against {theirs.mean_score:.4g}"
        f"{after_opening(opening)}: a lead of {low:+.3g} to {high:+.3g}, which must be above "
        f"{0 - margin:g}"
    )
    result = {"passed": low > -margin, "summary": summary, "games": contest.games, "margin": margin}
    result |= {**paired, "win_rates": [ours.win_rate, theirs.win_rate]}
    for name in (name for name in ours.spec.stats if name.endswith(WINS_SUFFIX)):
        result[name] = [each.summary()[name] for each in (ours, theirs)]
        if name in (*ours.shown_wins, *theirs.shown_wins):
            result["summary"] += "; {} {:,} and {:,}".format(name.replace("_", " "), *result[name])
    return result


def _parity(result: dict[str, Any], wanted: int) -> dict[str, Any]:
    summary = (
        f"{result['different']:,} decisions and {result['wrong_values']:,} values of "
        f"{result['states']:,} differ from torch's"
    )
    return result | {"passed": result["passed"] and result["states"] == wanted, "summary": summary}
