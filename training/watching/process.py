"""The live page's own process. It serves the page, and plays games for it."""

from __future__ import annotations

import contextlib
import itertools
import os
import pickle
import queue
import sys
import threading
import time
from pathlib import Path
from typing import Any

from envs.adapters.worker import connect
from envs.agents.policies import ExportBot
from envs.errors import SparringError, one_line, printable
from harnesses.redaction import redact_text
from training.runs.folder import RunFolder
from training.watching.dashboard import Dashboard
from training.watching.games import Closed, LiveGames, Policy
from training.watching.messages import ENDING_SECONDS, LAST_GAME_SECONDS, Ending, Exported, Subject
from training.watching.readings import read_best

#: An export that is no older than this is played without asking for another.
FRESH_SECONDS = 3
#: Between looks for a seed's first best model.
LOOK_SECONDS = 0.5


class Session:
    """A thread reads the pipe, so that pages learn of the ending even while an env hangs."""

    def __init__(self, connection: Any, subject: Subject, dashboard: Dashboard) -> None:
        self._connection, self._dashboard = connection, dashboard
        self._seeds = itertools.cycle(map(RunFolder, subject.runs))
        #: What the trainer has sent, each with the time at which it came.
        self._messages: queue.SimpleQueue[tuple[Any, float]] = queue.SimpleQueue()
        #: The first export, until it is played.
        self._unplayed: tuple[Exported, float] | None = None
        self._is_over, self._has_played = threading.Event(), threading.Event()
        self._deadline = 0.0
        self._listener = threading.Thread(target=self._listen, daemon=True)

    def run(self) -> None:
        self._listener.start()
        with contextlib.suppress(Closed):
            try:
                self._play()
            except Exception as error:
                self._dashboard.fault = cause = printable(redact_text(one_line(error)))
                self._connection.send(cause)
        self._has_played.set()
        self._listener.join()

    def _listen(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while not isinstance(message := self._connection.recv(), Ending):
                self._messages.put((message, time.monotonic()))
            grace = LAST_GAME_SECONDS * (message.state == "finished" and self._dashboard.has_viewer)
            self._deadline = time.monotonic() + grace
            self._close()
            self._has_played.wait(grace)
            self._dashboard.end(message, ENDING_SECONDS)
        self._close()

    def _close(self) -> None:
        self._is_over.set()
        self._messages.put((None, 0))

    def _receive(self) -> tuple[Any, float]:
        message, came_at = self._messages.get()
        self._sleep(0)
        return message, came_at

    def _sleep(self, seconds: float) -> None:
        if self._is_over.wait(seconds):
            raise Closed(self._deadline)

    def _play(self) -> None:
        if isinstance(sent := self._receive()[0], str):
            raise SparringError(sent)
        keywords = pickle.loads(sent)
        self._unplayed = self._receive() if keywords["trainer_pid"] else None
        newest = self._exported if keywords["trainer_pid"] else self._best_of_next_seed
        LiveGames(self._dashboard, newest, self._sleep, **keywords).play_for_ever()

    def _exported(self) -> Policy:
        unplayed, self._unplayed = self._unplayed, None
        if unplayed and time.monotonic() - unplayed[1] < FRESH_SECONDS:
            export = unplayed[0]
        else:
            self._connection.send(None)
            export = self._receive()[0]
            self._dashboard.export_seconds += export.seconds
        return _load(export.folder, f"learner at {export.steps:,} steps", export.stage)

    def _best_of_next_seed(self) -> Policy:
        while True:
            if record := read_best(run := next(self._seeds)):
                name = f"{run.path.name} at {record.progress.steps:,} steps"
                with contextlib.suppress(SparringError):  # A better one is taking its place.
                    return _load(run.best, name, record.progress.stage)
            self._sleep(LOOK_SECONDS)


def _load(folder: Path, name: str, stage: int) -> Policy:
    """It samples, as it does in training."""
    return Policy(ExportBot(folder, greedy=False, seed=None), name, stage)


def serve(connection: Any) -> None:
    subject = connection.recv()
    with Dashboard(subject) as dashboard:
        connection.send(dashboard.server.address)
        Session(connection, subject, dashboard).run()


if __name__ == "__main__":
    pipe = connect()
    # What an env prints here would land among the run's own lines.
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    serve(pipe)
