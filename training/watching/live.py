"""The trainer's side of the live page. `games.py` is the other, and lists their messages."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

import cloudpickle

from envs.adapters.workers import CLOSE_SECONDS, spawn
from envs.agents.bots import RANDOM
from envs.agents.mix import read_mix
from envs.errors import one_line
from training.console import Console
from training.opponents import eval_opponent
from training.progress import Progress, stages_of
from training.runs import atomic
from training.settings.layers import stage_options
from training.settings.schema import Settings

START_SECONDS = 30


class LivePage:
    """A process of its own plays and serves the games, so nothing that it does can touch the run.

    Every fault here is a warning. Without the `viser` setting, it does nothing.

    Args:
        export: Writes the policy as it stands into a folder, given the stage.
    """

    def __init__(
        self, settings: Settings, export: Callable[[Path, int], None], console: Console
    ) -> None:
        self._settings, self._export, self._console = settings, export, console
        self._closing = contextlib.ExitStack()
        self._connection: Any = None
        self.address: str | None = None
        self.process: subprocess.Popen | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._connection = None
        with contextlib.suppress(Exception):
            self._closing.close()

    def start(self, progress: Progress) -> None:
        settings = self._settings
        if not settings.viser:
            return
        with self._faults_as_warnings():
            folder, stages = Path(str(settings.save_dir)), range(len(stages_of(settings)))
            self._folder = self._closing.enter_context(atomic.scratch(folder / "live"))
            keywords = {
                "run_name": folder.name,
                "trainer_pid": os.getpid(),
                "export": self._folder,
                "env": settings.env,
                "stages": [stage_options(settings, stage) for stage in stages],
                "opponents": read_mix(eval_opponent(settings) or RANDOM),
            }
            run = cloudpickle.dumps(keywords)
            ours, theirs = multiprocessing.Pipe()
            with theirs:
                self.process = spawn("training.watching.games", theirs.fileno())
            self._closing.callback(_end, self.process, ours)
            if not ours.poll(START_SECONDS):
                raise TimeoutError(f"it did not start in {START_SECONDS} s")
            self._connection = ours
            self.address = ours.recv()
            ours.send(run)
            self._send_policy(progress)
            # At any verbosity, since there is no other way to learn it.
            Console().say(f"Watch the run at {self.address}")

    def offer(self, progress: Progress) -> None:
        """Between updates. It costs nothing unless a viewer is due a newer policy."""
        with self._faults_as_warnings():
            if self._connection and self._connection.poll():
                if (fault := self._connection.recv()) is None:
                    self._send_policy(progress)
                else:
                    self._give_up(fault)

    def _send_policy(self, progress: Progress) -> None:
        self._export(self._folder, progress.stage)
        self._connection.send((progress.steps, progress.stage))

    @contextlib.contextmanager
    def _faults_as_warnings(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, ConnectionError):
            self._give_up("its process has ended")
        except Exception as error:
            self._give_up(one_line(error))

    def _give_up(self, cause: str) -> None:
        self._connection = None
        self._console.warn(f"The live page cannot show the run ({cause}). Training goes on.")


def _end(process: subprocess.Popen, connection: Any) -> None:
    try:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            connection.send(None)
            process.wait(CLOSE_SECONDS)
    finally:
        process.kill()
        process.communicate()
        connection.close()
