"""One trial's jobs. Each takes plain values and its own folder, so any process can do it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from time import monotonic as clock
from typing import Any

from envs.errors import SparringError
from envs.seeds import SeedRange
from evaluation.arena import play
from evaluation.intervals import mean_interval
from training.learner import Learner
from training.settings.layers import resolve
from training.settings.schedules import WHOLE_RUN, Axis, Schedule
from training.settings.schema import Settings

#: A run picks its best model on the validation games of seed 0, so it is judged on others.
JUDGING_SEED = 1
#: The digits to which a time is kept.
MILLISECONDS = 3

#: Plain JSON. It always has the `seconds` that the job took, and after a fault an `error`.
Outcome = dict[str, Any]


class Interrupted(Exception):
    """A signal stopped a job, which has saved its work."""


@dataclass(frozen=True)
class Cloning:
    #: For `training.imitate.cloning.clone`.
    keywords: Mapping[str, Any]


@dataclass(frozen=True)
class Training:
    #: For `Learner`, with a `save_dir` and no length.
    settings: Mapping[str, Any]
    #: What the lengths count: steps or seconds.
    axis: Axis
    #: The run's length after this job, and what it will be if the trial wins.
    length: float
    final_length: float
    #: The run's training time before this job.
    trained_seconds: float
    #: For `evaluation.arena.play`: the games that every trial is judged on.
    judging: Mapping[str, Any]


def do_job(job: Cloning | Training) -> Outcome:
    """Carries on from whatever the job's folder holds."""
    start = clock()
    try:
        return _clone(job) if isinstance(job, Cloning) else _train(job)
    except SparringError as error:
        return {"error": str(error), "seconds": clock() - start}


def over_final_length(settings: Settings, axis: Axis, length: float) -> dict[str, Schedule]:
    """The schedules that follow a share of the run, laid over the length that a winner reaches.

    Otherwise each round would decay a rate to its end, and the next would raise it again.
    """
    laid = {}
    for name, value in vars(settings).items():
        if isinstance(value, Schedule) and value.axis == "percent":
            digits = 0 if axis == "steps" else MILLISECONDS
            places = {round(at / WHOLE_RUN * length, digits): level for at, level in value.points}
            laid[name] = replace(value, points=tuple(places.items()), axis=axis)
    return laid


def _clone(job: Cloning) -> Outcome:
    from training.imitate.cloning import clone

    start = clock()
    result = clone(**job.keywords)
    if not result["finished"]:
        raise Interrupted
    # The larger of the two counts an earlier launch's work, or this one's setting up.
    return {"seconds": max(clock() - start, result["seconds"]), "accuracy": result["accuracy"]}


def _train(job: Training) -> Outcome:
    start = clock()
    schedules = over_final_length(resolve(job.settings), job.axis, job.final_length)
    length = {"total_steps": int(job.length)} if job.axis == "steps" else {"duration": job.length}
    learner = Learner(**{**job.settings, **schedules, **length})
    earlier = max(learner.seconds - job.trained_seconds, 0)
    if learner.learn().stopped:
        raise Interrupted
    settings = learner.settings
    results = play(
        str(settings.save_dir),
        seed=JUDGING_SEED,
        seed_range=SeedRange.VALIDATION,
        threads=settings.threads or 1,
        workers=settings.workers,
        **job.judging,
    )
    return {
        "score": results.mean_score,
        "score_ci95": mean_interval(results.scores),
        "win_rate": results.win_rate,
        "steps": learner.steps,
        "trained_seconds": learner.seconds,
        "seconds": earlier + clock() - start,
    }
