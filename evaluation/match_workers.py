"""Processes that play matches side by side."""

from __future__ import annotations

import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial

from envs.errors import SparringError
from envs.matches import Match

#: Enough that one slow game leaves no worker idle.
QUEUED_PER_WORKER = 64


@contextmanager
def match_workers(workers: int) -> Iterator[Callable[..., Iterator[Match]]]:
    if not workers:
        yield map
        return
    # Ctrl+C is for this process, which then ends the others.
    context, deaf = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_IGN)
    others = set(context.active_children())
    # A multiprocessing.Pool would wait for ever for the game of a worker that has died.
    with ProcessPoolExecutor(workers, context, signal.signal, deaf) as pool:
        try:
            yield partial(_in_order, pool, workers * QUEUED_PER_WORKER)
        except BrokenProcessPool:
            raise SparringError(
                "A process that plays matches has died, perhaps for want of memory. Use fewer "
                'workers. In a script, start them under `if __name__ == "__main__":`.'
            ) from None
        except BaseException:
            for worker in set(context.active_children()) - others:
                worker.terminate()
            raise


def _in_order(
    pool: ProcessPoolExecutor, most_queued: int, play_one: Callable[[int], Match], seeds: list[int]
) -> Iterator[Match]:
    queued: deque[Future[Match]] = deque()
    for seed in seeds:
        queued.append(pool.submit(play_one, seed))
        if len(queued) == most_queued:
            yield queued.popleft().result()
    yield from (match.result() for match in queued)
