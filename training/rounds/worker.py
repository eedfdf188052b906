"""The training process: a `Start` and then jobs on stdin, and their answers on stdout."""

from __future__ import annotations

import contextlib
import os
import pickle
import queue
import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

import psutil

from envs.errors import SparringError, one_line
from training.rounds.jobs import Job, Passed, Start
from training.rounds.process import newest, receive_all, send

if TYPE_CHECKING:
    from training.rounds.passes import Passes

Jobs = queue.SimpleQueue[Job | None]


def serve(start: Start, jobs: Jobs, answer: Callable[[Passed], None]) -> None:
    from training.rounds.passes import Passes

    try:
        passes = Passes(start)
    except SparringError as error:
        return answer(Passed(0, None, {}, str(error)))
    except Exception as error:  # The shape of the network comes from a file.
        cause = f"The network of {start.origin} cannot be built ({one_line(error)})."
        return answer(Passed(0, None, {}, f"{cause} Export it again."))
    ready = Passed(0, passes.model(), {})
    give_way(start.settings.niceness)
    answer(ready)
    train_all(passes, jobs, answer)


def train_all(passes: Passes, jobs: Jobs, answer: Callable[[Passed], None]) -> None:
    """Trains on the newest job until None comes."""
    while job := newest(jobs):
        if passed := passes.run(job, stale=lambda: not jobs.empty()):
            answer(passed)


def give_way(niceness: int) -> None:
    with contextlib.suppress(psutil.Error, OSError):
        if sys.platform != "win32":
            os.nice(niceness)
        elif niceness:
            psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A stray print must not reach the pipe.
    # On Windows, a thread that waits on stdin itself stalls the loading of torch's DLLs.
    requests = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
    jobs: Jobs = queue.SimpleQueue()

    def listen() -> None:
        receive_all(requests, jobs.put)
        os._exit(0)  # At once, even while torch is still loading.

    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        start = pickle.load(requests)
        threading.Thread(target=listen, daemon=True).start()
        serve(start, jobs, lambda passed: send(answers, passed))
    os._exit(0)


if __name__ == "__main__":
    main()
