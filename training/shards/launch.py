"""Starts a worker process, which imports torch while the trainer does. This module loads none."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
from collections.abc import Iterator

import psutil

from envs.adapters.worker import new_handle
from envs.adapters.workers import spawn
from training.progress import Progress
from training.settings.schema import Settings
from training.shards.plan import count_shards, count_workers, is_long, is_on_cpu


class Process:
    """A worker that waits for its setup, with a pipe and a handle on memory to share."""

    def __init__(self) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        with theirs, contextlib.ExitStack() as stack:
            stack.enter_context(self.connection)
            self.handle = new_handle()
            if isinstance(self.handle, int):
                stack.callback(os.close, self.handle)
            self.popen = spawn("training.shards.worker_main", theirs.fileno(), self.handle)
            stack.callback(self.popen.communicate)
            stack.callback(self.end)
            self.usage = psutil.Process(self.popen.pid)
            self._closing = stack.pop_all()

    def end(self) -> None:
        self.popen.kill()
        self.popen.wait()

    def close(self) -> None:
        self._closing.close()


@contextlib.contextmanager
def launched_early(settings: Settings, progress: Progress) -> Iterator[list[Process]]:
    """The workers that a long run will want, as far as that can be told without torch."""
    is_wanted = is_on_cpu(settings) and not settings.cluster and is_long(settings, progress)
    count = count_workers(count_shards(settings, "cpu")) if is_wanted else 0
    with contextlib.ExitStack() as stack:
        launched = []
        with contextlib.suppress(OSError):  # With none, the trainer tries again, and says why not.
            for _ in range(count):
                launched.append(stack.enter_context(contextlib.closing(Process())))
        yield launched
