"""A trial's jobs. Each takes plain values and its own folder, so any process or node can do it."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from envs.agents.places import locate
from envs.errors import SparringError
from envs.seeds import SeedRange
from evaluation.arena import play
from evaluation.cluster.archive import Tree, WholePath, read_tree, temporary_folder, write_tree
from evaluation.parallel import in_order
from evaluation.results import WINS_SUFFIX
from harnesses.redaction import redact_text
from training.clock import Clock
from training.imitate.plan import make_clone_plan
from training.learner import Learner
from training.machine import CONFIG_VARIABLE, tuned_file
from training.runs import atomic
from training.settings.layers import resolve
from training.settings.schedules import WHOLE_RUN, Axis, Schedule
from training.settings.schema import Settings
from training.stopping import Stop

if TYPE_CHECKING:
    from evaluation.cluster.jobs import Cluster

#: A run picks its best model on the validation games of seed 0, so it is judged on others.
JUDGING_SEED = 1
#: How long a cluster's interrupted jobs have to save their work and send it back.
RETURN_SECONDS = 20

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
    keywords: Mapping[str, Any]
    #: What the lengths count: steps or seconds.
    axis: Axis
    #: The run's length after this job, and what it will be if the trial wins.
    length: float
    final_length: float
    #: The run's training time before this job.
    trained_seconds: float
    #: For `evaluation.arena.play`: the games that every trial is judged on, unless it is rated.
    judging: Mapping[str, Any] | None


Job = Cloning | Training


def do_job(job: Job) -> Outcome:
    """Carries on from whatever the job's folder holds."""
    with Clock() as clock:
        try:
            outcome = _clone(job) if isinstance(job, Cloning) else _train(job)
        except SparringError as error:
            outcome = {"error": redact_text(str(error)), "seconds": 0.0}
        return outcome | {"seconds": outcome["seconds"] + clock.seconds()}


def over_final_length(settings: Settings, axis: Axis, length: float) -> dict[str, Schedule]:
    """The schedules that are in percent, restated over the length that the winner will reach.

    Otherwise each round would decay a rate to its end, and the next would raise it again.
    """
    laid = {}
    for name, value in vars(settings).items():
        if isinstance(value, Schedule) and value.axis == "percent":
            digits = 0 if axis == "steps" else 3
            places = {round(at / WHOLE_RUN * length, digits): level for at, level in value.points}
            laid[name] = replace(value, points=tuple(places.items()), axis=axis)
    return laid


def _clone(job: Cloning) -> Outcome:
    """Its `seconds`, like those of `_train`, are what an earlier launch spent on the job."""
    from training.imitate.cloning import clone

    earlier = make_clone_plan(None, job.keywords).spent.seconds
    result = clone(**job.keywords)
    if not result["finished"]:
        raise Interrupted
    return {"seconds": earlier, "accuracy": result["accuracy"]}


def _train(job: Training) -> Outcome:
    schedules = over_final_length(resolve(job.keywords), job.axis, job.final_length)
    length = {"total_steps": int(job.length)} if job.axis == "steps" else {"duration": job.length}
    learner = Learner(**{**job.keywords, **schedules, **length})
    earlier = max(learner.seconds - job.trained_seconds, 0)
    # The last round's final update may have taken the run past this round's length.
    if not learner.finished and learner.learn().stopped:
        raise Interrupted
    outcome = {"steps": learner.steps, "trained_seconds": learner.seconds, "seconds": earlier}
    if job.judging is None:
        return outcome
    settings = learner.settings
    judge = partial(
        play,
        Path(str(settings.save_dir)),
        seed=JUDGING_SEED,
        seed_range=SeedRange.VALIDATION,
        threads=settings.threads or 1,
        workers=settings.workers,
        impatient=True,
        **job.judging,
    )
    if opening := (results := judge()).needed_opening:
        results = judge(opening=opening)
    summary = results.with_forfeits_drawn().summary()
    return {
        "score": summary["mean_score"],
        "score_ci95": summary["score_ci95"],
        "win_rate": summary["win_rate"],
        **{name: summary[name] for name in results.spec.stats if name.endswith(WINS_SUFFIX)},
        **outcome,
    }


def map_on_cluster(
    cluster: Cluster, do: Callable[[Job], Outcome], jobs: Sequence[Job]
) -> Iterator[Outcome]:
    """Takes each job's folder to a node, and brings it back, after Ctrl+C too."""
    from evaluation.cluster.jobs import Lost

    cpus = max(job.keywords.get(name) or 1 for job in jobs for name in ("threads", "workers"))
    has_gpu = cluster.room(cpus, gpus=1) > 0
    sent = [_for_a_node(job, has_gpu) for job in jobs]
    gpus = int(any(job.keywords["device"] in ("auto", "cuda") for job in sent))
    # As part of the function, these are sent once for all the jobs.
    demos = [WholePath(path) for job in jobs for path in job.keywords.get("demos", ())]
    work = partial(_do_on_a_node, do, WholePath(tuned_file()), demos)
    submit = cluster.submitter(work, cpus, gpus, interruptible=True)
    stop, deadline, all_ended = Stop(), math.inf, True

    def is_overdue() -> bool:
        nonlocal deadline
        if stop.requested and deadline == math.inf:
            cluster.interrupt()
            deadline = time.monotonic() + RETURN_SECONDS
        return time.monotonic() > deadline

    wanted = itertools.takewhile(lambda _: not stop.requested, sent)
    futures = in_order(submit, wanted, partial(cluster.room, cpus, gpus), is_overdue)
    with stop:
        for job, future in zip(jobs, futures, strict=False):
            try:
                outcome, tree = (future.done() and future.result()) or (None, {})
            except Lost as loss:
                outcome, tree = None if stop.requested else {"error": str(loss), "seconds": 0.0}, {}
            if tree:
                _replace_folder(Path(job.keywords["save_dir"]), tree)
            # Outcomes count by their order, so after a stopped job only the folders are kept.
            all_ended = all_ended and outcome is not None
            if outcome and all_ended:
                yield outcome
    if stop.requested or not all_ended:
        raise Interrupted


def _for_a_node(job: Job, has_gpu: bool) -> Job:
    """Ray shows a job only the GPU that it has reserved, and all of them to one that has none."""
    keywords = dict(job.keywords)
    device = keywords.get("device", "auto")
    if device.startswith("cuda"):
        device = "cuda"
    elif device == "auto" and not has_gpu:
        device = "cpu"
    for name in ("save_dir", "init_from"):
        if keywords.get(name):
            keywords[name] = WholePath(keywords[name])
    keywords |= {"device": device, "threads": keywords.get("threads") or 1}
    return replace(job, keywords=keywords)


def _do_on_a_node(
    do: Callable[[Job], Outcome], tuned: str, demos: Sequence[str], job: Job
) -> tuple[Outcome | None, Tree]:
    """The job's outcome, unless it was stopped, and its folder. `demos` are here to be sent."""
    home = job.keywords["save_dir"]
    with temporary_folder() as scratch:
        # Trials compare only if all have the same defaults: those of the sweep's own machine.
        is_tuned = locate(tuned) != Path(tuned)
        os.environ[CONFIG_VARIABLE] = str(locate(tuned).parent) if is_tuned else scratch
        folder = Path(scratch, "run") if locate(home) == Path(home) else locate(home)
        plain = {name: str(v) for name, v in job.keywords.items() if isinstance(v, WholePath)}
        outcome = None
        with contextlib.suppress(Interrupted, KeyboardInterrupt):
            outcome = do(replace(job, keywords={**job.keywords, **plain, "save_dir": str(folder)}))
        with Stop():  # A late interrupt must not cost the folder.
            if outcome and "error" in outcome:
                outcome["error"] = outcome["error"].replace(str(folder), home)
            return outcome, read_tree(folder) if folder.exists() else {}


def _replace_folder(folder: Path, tree: Tree) -> None:
    with atomic.replacing(folder) as draft:
        write_tree(draft, tree)
        for path in draft.rglob("*"):
            atomic.sync(path)
