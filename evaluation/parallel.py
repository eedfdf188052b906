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
from dataclasses import dataclass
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

#: Per worker: the most jobs that may be unfinished, and the most whose results are not yet taken.
UNFINISHED_PER_WORKER, QUEUED_PER_WORKER = 2, 64
#: Windows delivers Ctrl+C only between waits.
POLL_SECONDS = 0.1
#: More than one, so that a faster node takes more of a contest.
PARTS_PER_CPU = 2
#: Bounds the work that a lost node repeats.
MAX_GAMES_IN_PART = 4096
#: Against the clock, games are played in rounds, each of which multiplies those so far.
FIRST_GAMES, GROWTH = 16, 4


@dataclass(frozen=True)
class Pool:
    """Runs calls on a cluster, or else in worker processes, or else in this process."""

    cluster: Cluster | None = None
    executor: ProcessPoolExecutor | None = None
    workers: int = 0

    def map(self, function: Callable[[T], R], items: Iterable[T], cpus: int = 1) -> Iterator[R]:
        """Like the built-in `map`: lazy, in order, and raising what a call raises."""
        if cluster := self.cluster:
            submit = cluster.submitter(function, cpus)
            return map(Future.result, in_order(submit, items, partial(cluster.room, cpus)))
        if executor := self.executor:
            jobs = in_order(lambda x: executor.submit(function, x), items, lambda: self.workers)
            return map(Future.result, jobs)
        return map(function, items)

    def check(self, check: Callable[[], object]) -> None:
        """On a cluster, calls `check` on every node, and names those on which it raises."""
        if self.cluster:
            self.cluster.check(check)

    def check_env(self, env: Source, options: Mapping[str, Any], opponent: Any = None) -> None:
        """On a cluster, names the nodes that cannot open the env as this machine does."""
        if self.cluster:
            self.cluster.check_env(env, options, opponent)


@contextmanager
def open_pool(*, workers: int = 0, cluster: str | None = None, min_cpus: int = 1) -> Iterator[Pool]:
    """The cluster at that address, or else `workers` processes, or else this process.

    On a cluster, the function and the items given to `map` are sent with the user's modules and
    the agents that they name. `local` counts at least `min_cpus` CPUs.
    """
    if cluster is not None:
        with open_cluster(cluster, min_cpus) as opened:
            yield Pool(opened)
    elif workers:
        with _worker_processes(workers) as executor:
            yield Pool(None, executor, workers)
    else:
        yield Pool()


def play_all(
    contests: Sequence[Callable[..., Results]],
    games: int,
    progress: Callable[[int], object] | None,
    pool: Pool,
    cpus: int = 1,
) -> list[Results]:
    """The results of contests of `games` games each, which a cluster plays in parts.

    A contest is called with `progress=` in this process, and on a cluster with `part=`, a slice of
    its games.
    """
    if not pool.cluster:
        return [contest(progress=progress) for contest in contests]
    wanted = PARTS_PER_CPU * pool.cluster.width(cpus) / len(contests)
    parts = split_evenly(games, math.ceil(max(wanted, games / MAX_GAMES_IN_PART)))
    jobs = itertools.product(range(len(contests)), parts)
    played = []
    for results in pool.map(partial(_play_part, contests), jobs, cpus):
        played.append(results)
        if progress is not None:
            progress(len(results.seeds))
    firsts = range(0, len(played), len(parts))
    return [played[first].followed_by(played[first + 1 : first + len(parts)]) for first in firsts]


def play_within(
    contests: Sequence[Callable[..., Results]], games: int, seconds: float
) -> list[Results]:
    """Up to `games`, in about that time. All get the same games, and none of those is cut short."""
    deadline, played = time.monotonic() + seconds, 0
    rounds: list[list[Results]] = []
    while played < games:
        began, part = time.monotonic(), slice(played, min(played * GROWTH or FIRST_GAMES, games))
        rounds.append([each(part=part) for each in contests])
        played, now = part.stop, time.monotonic()
        if now + GROWTH * (now - began) > deadline:
            break
    return [first.followed_by(later) for first, *later in zip(*rounds, strict=True)]


def split_evenly(count: int, parts: int) -> list[slice]:
    """At most `parts` slices of `range(count)`, none empty, and the longer ones first."""
    parts = min(parts, count)
    lengths = (len(range(part, count, parts)) for part in range(parts))
    ends = itertools.accumulate(lengths, initial=0)
    return list(itertools.starmap(slice, itertools.pairwise(ends)))


def _play_part(contests: Sequence[Callable[..., Results]], job: tuple[int, slice]) -> Results:
    number, part = job
    return contests[number](part=part)


def in_order(
    submit: Callable[[T], Future[R]],
    items: Iterable[T],
    width: Callable[[], int],
    is_overdue: Callable[[], bool] = lambda: False,
) -> Iterator[Future[R]]:
    """Each item's job, once it has finished. An item is taken only when a worker will soon be free.

    `width` gives the number of workers, which changes as nodes come and go. Once `is_overdue()`,
    the jobs that were submitted are yielded whether or not they have finished.
    """
    jobs = map(submit, items)
    queued: deque[Future[R]] = deque()
    unfinished: set[Future[R]] = set()
    while not is_overdue():
        workers = max(width(), 1)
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
    yield from queued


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
