"""A sweep's jobs on a cluster. Each takes its folder to a node, and brings it back."""

from __future__ import annotations

import _thread
import contextlib
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from time import monotonic as clock
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from envs.agents.places import locate
from evaluation.cluster.jobs import POLL_SECONDS, Cluster, Lost, first_finished, result_of
from evaluation.cluster.trees import Tree, read_tree, write_tree
from training.machine import CONFIG_VARIABLE, tuned_file
from training.runs import atomic
from training.stopping import Stop
from training.sweep.trials import Cloning, Interrupted, Outcome, Training

#: After Ctrl+C: how long the nodes have to save their jobs and send them back.
RETURN_SECONDS = 20
#: How often a job asks whether the sweep has been stopped.
ASK_SECONDS = 0.5

Job = Cloning | Training
#: A job's outcome, unless it was stopped, and its folder, unless it never began.
Returned = tuple[Outcome | None, Tree]


@ray.remote(num_cpus=0)
class _Flag:
    """Cancelling a task would throw away what it returns, so jobs watch this instead."""

    def __init__(self) -> None:
        self._is_set = False

    def set(self) -> None:
        self._is_set = True

    def is_set(self) -> bool:
        return self._is_set


class ClusterMapper:
    """A `Mapper` that runs as many jobs at once as the cluster has room for."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        self._flag = _Flag.options(scheduling_strategy=here).remote()  # type: ignore[attr-defined]

    def __call__(self, do: Callable[[Job], Outcome], jobs: list[Job]) -> Iterator[Outcome]:
        # Sent once, however many jobs read them.
        read = {tuned_file(), *(path for job in jobs for path in _keywords(job).get("demos", ()))}
        work = self._cluster.share(_do_there, whole=read)
        outcomes: dict[int, Outcome] = {}
        with Stop() as stop:
            running = {self._submit(work, do, job): number for number, job in enumerate(jobs)}
            told, deadline = 0, None
            while running and (deadline is None or clock() < deadline):
                if stop.requested and deadline is None:
                    print("Fetching the trials from their nodes.", file=sys.stderr)
                    self._flag.set.remote()
                    deadline = clock() + RETURN_SECONDS
                for done in first_finished(running, POLL_SECONDS):
                    number = running.pop(done)
                    if outcome := _bring_home(jobs[number], done, stop.requested):
                        outcomes[number] = outcome
                while told in outcomes:
                    yield outcomes[told]
                    told += 1
        if stop.requested or told < len(jobs):
            raise Interrupted

    def _submit(self, work: Any, do: Callable[[Job], Outcome], job: Job) -> Future[Returned]:
        keywords = _keywords(job)
        threads = keywords.get("threads") or 1
        cpus = max(threads, keywords.get("workers", 0))
        gpus = int(keywords.get("device", "").startswith("cuda"))
        self._cluster.width(cpus, gpus)
        folders = filter(None, (keywords["save_dir"], keywords.get("init_from")))
        sent = self._cluster.share(_with(job, threads=threads), whole=folders)
        return self._cluster.submit(work, do, sent, tuned_file(), self._flag, cpus=cpus, gpus=gpus)


def _bring_home(job: Job, done: Future[Returned], is_stopping: bool) -> Outcome | None:
    try:
        outcome, tree = result_of(done)
    except Lost as loss:
        return None if is_stopping else {"error": str(loss), "seconds": 0.0}
    if tree:
        with atomic.replacing(Path(_keywords(job)["save_dir"])) as draft:
            write_tree(draft, tree)
            for folder, _, files in os.walk(draft):
                for name in (*files, ""):
                    atomic.sync(Path(folder, name))
    return outcome


def _do_there(do: Callable[[Job], Outcome], job: Job, tuned: Path, flag: Any) -> Returned:
    if ray.get(flag.is_set.remote()):
        return None, {}
    home = _keywords(job)["save_dir"]
    with tempfile.TemporaryDirectory(prefix="sparring-trial-") as scratch:
        # Trials compare only if all have the same defaults: those of the sweep's own machine.
        os.environ[CONFIG_VARIABLE] = (
            scratch if locate(tuned) == tuned else str(locate(tuned).parent)
        )
        folder = Path(scratch, "run") if locate(home) == Path(home) else locate(home)
        outcome = None
        with contextlib.suppress(Interrupted, KeyboardInterrupt), _interrupted_by(flag):
            outcome = do(_with(job, save_dir=str(folder)))
        if outcome and "error" in outcome:
            outcome["error"] = outcome["error"].replace(str(folder), home)
        return outcome, read_tree(folder) if folder.exists() else {}


@contextlib.contextmanager
def _interrupted_by(flag: Any) -> Iterator[None]:
    """Once the flag is set, this thread gets what Ctrl+C would give it."""
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(ASK_SECONDS):
            if ray.get(flag.is_set.remote()) and not ended.is_set():
                _thread.interrupt_main()
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _keywords(job: Job) -> Mapping[str, Any]:
    return job.keywords if isinstance(job, Cloning) else job.settings


def _with(job: Job, **changes: Any) -> Job:
    if isinstance(job, Cloning):
        return replace(job, keywords={**job.keywords, **changes})
    return replace(job, settings={**job.settings, **changes})
