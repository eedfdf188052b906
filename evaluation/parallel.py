"""One `map` over this process, worker processes or a Ray cluster.

with open_pool(workers=4) as pool:  # Or cluster="10.0.0.1:6379", or neither.
    for result in pool.map(partial(play_one, agent), seeds):
        ...
"""

from __future__ import annotations

import itertools
import math
import multiprocessing
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent import futures
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from envs.errors import SparringError
from evaluation.cluster.connection import open_cluster
from evaluation.results import Results

if TYPE_CHECKING:
    from envs.sources import Source
    from evaluation.cluster.jobs import Cluster

T = TypeVar("T")
R = TypeVar("R")

#: For each call that can run: how many may be unfinished, and how many may await their turn.
UNFINISHED_PER_WORKER, QUEUED_PER_WORKER = 2, 64
#: Windows delivers Ctrl+C only between waits.
POLL_SECONDS = 0.1
#: How long interrupted calls have to save their work and send it back.
RETURN_SECONDS = 20
#: More than one, so that a faster node takes more of a contest.
PARTS_PER_CPU = 2
#: Bounds the work that a lost node repeats.
MAX_GAMES_IN_PART = 4096


class Pool:
    """Runs calls in this process. `open_pool` gives one that runs them elsewhere."""

    is_local = True

    def width(self, cpus: int = 1) -> int:
        """How many calls that each use `cpus` run at once."""
        return 1

    def map(self, function: Callable[[T], R], items: Iterable[T], cpus: int = 1) -> Iterator[R]:
        """Like the built-in `map`: lazy, in order, and raising what a call raises."""
        return map(function, items)

    def check(self, check: Callable[[], object]) -> None:
        """On a cluster, calls `check` on every node, and names those on which it raises."""

    def check_env(self, env: Source, options: Mapping[str, Any], opponent: Any = None) -> None:
        """On a cluster, names the nodes that cannot open the env as this machine does."""


class WorkerPool(Pool):
    is_local = False

    def __init__(self, executor: ProcessPoolExecutor, workers: int) -> None:
        self._executor, self._workers = executor, workers

    def width(self, cpus: int = 1) -> int:
        return self._workers

    def map(self, function: Callable[[T], R], items: Iterable[T], cpus: int = 1) -> Iterator[R]:
        jobs = _in_order(lambda item: self._executor.submit(function, item), items, self.width)
        return map(Future.result, jobs)


class ClusterPool(Pool):
    is_local = False

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    def width(self, cpus: int = 1) -> int:
        return self.cluster.width(cpus)

    def map(
        self,
        function: Callable[[T], R],
        items: Iterable[T],
        cpus: int = 1,
        gpus: int = 0,
        stop: Callable[[], bool] | None = None,
    ) -> Iterator[R]:
        """Once `stop()` is true, each running call gets a Ctrl+C and a while to return.

        A call that had not begun or is too late gives None, and no more items are taken.
        """
        from evaluation.cluster.jobs import result_of

        cluster, deadline = self.cluster, math.inf

        def is_overdue() -> bool:
            nonlocal deadline
            if stop is not None and stop() and deadline == math.inf:
                cluster.interrupt()
                deadline = time.monotonic() + RETURN_SECONDS
            return time.monotonic() > deadline

        submit = cluster.submitter(function, cpus, gpus, interruptible=stop is not None)
        wanted = itertools.takewhile(lambda _: deadline == math.inf, items)
        jobs = _in_order(submit, wanted, lambda: max(cluster.room(cpus, gpus), 1), is_overdue)
        return map(result_of, jobs)

    def check(self, check: Callable[[], object]) -> None:
        self.cluster.check(check)

    def check_env(self, env: Source, options: Mapping[str, Any], opponent: Any = None) -> None:
        self.cluster.check_env(env, options, opponent)


@contextmanager
def open_pool(*, workers: int = 0, cluster: str | None = None, min_cpus: int = 1) -> Iterator[Pool]:
    """The cluster at that address, or else `workers` processes, or else this process.

    On a cluster, the function and the items given to `map` travel with the user's modules and
    the agents that they name. `local` counts at least `min_cpus` CPUs.
    """
    if cluster is not None:
        with open_cluster(cluster, min_cpus) as opened:
            yield ClusterPool(opened)
    elif workers:
        with _worker_processes(workers) as executor:
            yield WorkerPool(executor, workers)
    else:
        yield Pool()


def play_all(
    contests: Sequence[Callable[..., Results]],
    games: int,
    progress: Callable[[int], object] | None,
    pool: Pool,
    cpus: int = 1,
) -> list[Results]:
    """The results of contests of `games` games each, which other processes play in parts.

    A contest is called with `progress=` in this process, and elsewhere with `part=`, a slice of
    its games.
    """
    if pool.is_local:
        return [contest(progress=progress) for contest in contests]
    wanted = PARTS_PER_CPU * pool.width(cpus) / len(contests)
    parts = split_evenly(games, math.ceil(max(wanted, games / MAX_GAMES_IN_PART)))
    jobs = itertools.product(range(len(contests)), parts)
    played = []
    for results in pool.map(partial(_play_part, contests), jobs, cpus):
        played.append(results)
        if progress is not None:
            progress(len(results.seeds))
    firsts = range(0, len(played), len(parts))
    return [played[first].followed_by(played[first + 1 : first + len(parts)]) for first in firsts]


def split_evenly(count: int, parts: int) -> list[slice]:
    """At most `parts` slices of `range(count)`, none empty, and the longer ones first."""
    parts = min(parts, count)
    lengths = (len(range(part, count, parts)) for part in range(parts))
    ends = itertools.accumulate(lengths, initial=0)
    return list(itertools.starmap(slice, itertools.pairwise(ends)))


def _play_part(contests: Sequence[Callable[..., Results]], job: tuple[int, slice]) -> Results:
    number, part = job
    return contests[number](part=part)


def _in_order(
    submit: Callable[[T], Future[R]],
    items: Iterable[T],
    width: Callable[[], int],
    is_overdue: Callable[[], bool] = lambda: False,
) -> Iterator[Future[R]]:
    """Each item's job, once it has finished. An item is taken only when a worker will soon be free.

    `width` is asked each time, since nodes may join.
    """
    jobs = map(submit, items)
    queued: deque[Future[R]] = deque()
    unfinished: set[Future[R]] = set()
    while not is_overdue():
        workers = width()
        room = min(
            UNFINISHED_PER_WORKER * workers - len(unfinished),
            QUEUED_PER_WORKER * workers - len(queued),
        )
        for job in itertools.islice(jobs, max(room, 0)):
            queued.append(job)
            unfinished.add(job)
        if not queued:
            return
        unfinished = futures.wait(unfinished, POLL_SECONDS, futures.FIRST_COMPLETED).not_done
        while queued and queued[0] not in unfinished:
            yield queued.popleft()
    nothing: Future[Any] = Future()
    nothing.set_result(None)
    yield from (job if job.done() else nothing for job in queued)


@contextmanager
def _worker_processes(workers: int) -> Iterator[ProcessPoolExecutor]:
    context = multiprocessing.get_context("spawn")
    others = set(context.active_children())
    # Ctrl+C is for this process, which then ends the workers.
    ignore_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
    # A multiprocessing.Pool would wait for ever for the call of a worker that has died.
    with ProcessPoolExecutor(workers, context, ignore_interrupts) as executor:
        try:
            yield executor
        except BrokenProcessPool:
            raise SparringError(
                "A worker process has died, perhaps for want of memory. Use fewer workers. In a "
                'script, start them under `if __name__ == "__main__":`.'
            ) from None
        except BaseException:
            for worker in set(context.active_children()) - others:
                worker.terminate()
            raise
