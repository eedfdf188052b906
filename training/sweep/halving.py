"""Trains every trial a little, and the better ones more, until one is left."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Container, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from envs.errors import SparringError
from envs.options import for_report, show
from evaluation.display import Part, Shown, Table
from evaluation.intervals import interval_text
from evaluation.parallel import open_pool
from evaluation.progress import progress_bar
from evaluation.results import WINS_SUFFIX, against
from training.console import show_time
from training.experiments import allowing_drift
from training.imitate.plan import DEFAULT_EPOCHS
from training.settings.schedules import Axis, Schedule
from training.sweep.meeting import rate_trials
from training.sweep.plan import Record, Round, SweepPlan, Trial
from training.sweep.trials import Cloning, Interrupted, Outcome, Training, do_job, map_on_cluster

#: The share of the time that is kept for starting and judging trials, until a round has shown it.
FIRST_OVERHEAD = 0.1
#: A trial always trains this much more, however far the time has been overspent.
MIN_SECONDS = 0.01
#: What is said of a job that has ended.
FIGURES = ("score", "accuracy")

#: Like the built-in `map`: does the jobs, anywhere, and gives their outcomes in order.
Mapper = Callable[[Callable[[Any], Outcome], list[Any]], Iterable[Outcome]]


class SweepResult(Shown):
    #: Counts that the table leaves out while they are 0.
    hidden: Container[str] = ()

    def parts(self) -> list[Part]:
        trials = sorted(
            self["trials"], key=lambda each: (-each["rounds"], -each.get("score", -math.inf))
        )
        rivals = "the round's trials" if self["rated"] else self["opponent"]
        title = f"Each trial in its last round, on validation games{against(rivals)}"
        score = "Elo" if self["rated"] else "score"
        columns = ("trial", "values", "rounds", "steps", score, "95% interval", "win rate")
        return [Table(title, columns, map(self._row, trials))]

    def _row(self, trial: Mapping[str, Any]) -> list[object]:
        values = "\n".join(f"{name}={show(value)}" for name, value in trial["values"].items())
        cells = [trial["trial"], values, trial["rounds"]]
        if "score" not in trial:
            return [*cells, "", "failed" if "error" in trial else "", "", ""]
        interval = interval_text(trial["score_ci95"], ".4g")
        wins = f"{trial['win_rate']:.1%}"
        for name, count in trial.items():
            if name.endswith(WINS_SUFFIX) and (count or name not in self.hidden):
                wins += f"\n{name.replace('_', ' ')}: {count:,}"
        return [*cells, f"{trial['steps']:,}", f"{trial['score']:.4g}", interval, wins]


def sweep(
    config: str | Path | None = None, *, mapper: Mapper = map, **keywords: Any
) -> SweepResult:
    """Runs the sweep in `save_dir`, or what is left of it. The winner is recorded, not deployed.

    The keywords are the flags of `python -m training.sweep`, and the result is its JSON.
    """
    plan = SweepPlan(config, keywords)
    record, judging = plan.record, plan.judging
    if plan.own.cluster and mapper is not map:
        raise SparringError("A cluster takes the place of the mapper. Give one of them.")
    with open_pool(cluster=None if record.winner else plan.own.cluster) as pool:
        pool.check_env(judging["env"], judging["options"], judging["opponent"])
        with (
            plan.writing(),
            contextlib.suppress(Interrupted),
            allowing_drift(record.settings, plan.settings),
        ):
            _halve(plan, partial(map_on_cluster, pool.cluster) if pool.cluster else mapper)
    if record.winner is None:
        plan.console.say(f"Stopped {plan.folder}. Run it again to carry on.")
    trials = {name: _describe(trial, record) for name, trial in plan.trials.items()}
    result = SweepResult(
        env=for_report(judging["env"]),
        opponent=plan.opponent_name,
        rated=record.rated,
        save_dir=str(plan.folder),
        seconds=record.seconds,
        finished=record.winner is not None,
        winner=record.winner and trials[record.winner["trial"]],
        trials=list(trials.values()),
    )
    result.hidden = plan.hidden_stats
    return result


def survivor_counts(trials: int, keep: float) -> list[int]:
    """How many trials play in each round. The last round's best is the winner."""
    counts = []
    while trials > 1:
        counts.append(trials)
        trials = min(math.ceil(trials * keep), trials - 1)
    return counts


def _halve(plan: SweepPlan, mapper: Mapper) -> None:
    record, trials, rounds = plan.record, plan.trials, plan.record.rounds
    counts = survivor_counts(len(trials), plan.own.keep)
    listed = ", ".join(map(str, counts))
    plan.console.say(f"Sweeping in {plan.folder}, with {listed} trials by round.")
    _do_jobs(plan, mapper, _cloning_jobs(plan), record.clones, "Cloning", "clone")
    alive = [name for name in trials if "error" not in record.clones.get(trials[name].clone, {})]
    for number, count in enumerate(counts):
        alive = alive[:count]
        if number == len(rounds):
            rounds.append(_next_round(plan, [len(alive), *counts[number + 1 :]]))
        jobs = {name: _training_job(plan, trials[name], number) for name in alive}
        stage = f"Round {number + 1} of {len(counts)}"
        _do_jobs(plan, mapper, jobs, rounds[number].outcomes, stage, "trial")
        if record.rated:
            rate_trials(plan, alive, rounds[number].outcomes)
        alive = rounds[number].ranked()
    record.winner = _describe(trials[alive[0]], record)
    plan.save()


def _cloning_jobs(plan: SweepPlan) -> dict[str, Cloning]:
    wanted = {trial.clone: trial.cloning for trial in plan.trials.values() if trial.cloning}
    jobs = {}
    for name, keywords in wanted.items():
        if plan.own.duration and not keywords.get("duration"):
            seconds = plan.own.duration * plan.own.clone_share / len(wanted)
            keywords = {"epochs": DEFAULT_EPOCHS, **keywords, "duration": seconds}
        jobs[name] = Cloning(keywords)
    return jobs


def _training_job(plan: SweepPlan, trial: Trial, number: int) -> Training:
    """For the round of that number, counted from 0."""
    rounds, keywords, seconds = plan.record.rounds, trial.settings, 0.0
    if number:  # The run has weights of its own.
        keywords = {**keywords, "init_from": None}
        seconds = rounds[number - 1].outcomes[trial.name]["trained_seconds"]
    axis: Axis = "steps" if plan.own.total_steps else "seconds"
    now, judging = rounds[number], None if plan.record.rated else plan.judging
    return Training(keywords, axis, now.length, now.final_length, seconds, judging)


def _next_round(plan: SweepPlan, counts: list[int]) -> Round:
    """`counts` are of the rounds to come, which share the rest of the budget evenly."""
    own, rounds = plan.own, plan.record.rounds
    if own.total_steps:
        share = own.total_steps / (len(rounds) + len(counts))
        extras = [max(share // count, 1) for count in counts]
    else:
        left = (own.duration or 0) - plan.record.seconds
        overhead = _overhead(rounds) * sum(counts) if rounds else left * FIRST_OVERHEAD
        share = (left - overhead) / len(counts)
        extras = [max(share / count, MIN_SECONDS) for count in counts]
    length = rounds[-1].length if rounds else 0
    return Round(length + extras[0], length + sum(extras))


def _overhead(rounds: list[Round]) -> float:
    """The seconds that a trial of the last round took, beyond those it was given to train."""
    *_, before, after = 0, *(each.length for each in rounds)
    taken = [rounds[-1].outcomes[name]["seconds"] for name in rounds[-1].ranked()]
    return max(sum(taken) / len(taken) - (after - before), 0)


def _do_jobs(
    plan: SweepPlan,
    mapper: Mapper,
    jobs: Mapping[str, Any],
    outcomes: dict[str, Outcome],
    stage: str,
    unit: str,
) -> None:
    """Saves each outcome as it comes, so that a resume repeats no finished job."""
    plan.save()
    names = [name for name in jobs if name not in outcomes]
    # With `verbose` above 1, the jobs show their own progress.
    with progress_bar(len(names), plan.verbose == 1, label=stage, unit=f"{unit}s") as progress:
        done = mapper(do_job, [jobs[name] for name in names]) if names else []
        for name, outcome in zip(names, done, strict=True):
            outcomes[name] = outcome
            plan.save()
            progress(1)
            job, spent = f"{stage}, {unit} {name}", show_time(plan.record.seconds)
            if "error" in outcome:
                plan.console.warn(f"{job} failed, and is out: {outcome['error']}")
            else:
                figures = (f"{key} {outcome[key]:.4g}" for key in FIGURES if key in outcome)
                plan.console.say(f"{job}: {next(figures, 'trained')}, {spent} in.")
    if outcomes and all("error" in outcome for outcome in outcomes.values()):
        # The fault is likely not the trials' own, so they get another chance once it is fixed.
        error = next(iter(outcomes.values()))["error"]
        outcomes.clear()
        plan.record.rounds = [each for each in plan.record.rounds if each.outcomes]
        plan.save()
        raise SparringError(f"Every trial failed. The first said: {error}")


def _describe(trial: Trial, record: Record) -> dict[str, Any]:
    played = [each.outcomes[trial.name] for each in record.rounds if trial.name in each.outcomes]
    latest = played[-1] if played else record.clones.get(trial.clone, {})
    values = {name: str(v) if isinstance(v, Schedule) else v for name, v in trial.values.items()}
    return {
        "trial": trial.name,
        "values": for_report(values),
        "run": trial.settings["save_dir"],
        "rounds": len(played),
        **{key: value for key, value in latest.items() if key != "seconds"},
    }
