"""The trainer's side of the live page. `process.py` is the other."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import cloudpickle

from envs.adapters.workers import CLOSE_SECONDS, spawn
from envs.agents.bots import RANDOM
from envs.agents.mix import read_mix
from envs.errors import one_line
from harnesses.redaction import redact_text
from training.console import Console
from training.opponents import eval_opponent, picks_by_rating
from training.progress import Progress, stages_of
from training.runs import atomic
from training.settings.layers import env_name, stage_options
from training.settings.schema import Settings
from training.settings.stored import store
from training.watching.messages import (
    ENDING_SECONDS,
    LAST_GAME_SECONDS,
    PROCESS,
    Ending,
    Exported,
    Goal,
    Subject,
)

START_SECONDS = 30


class LivePage:
    """A process of its own plays and serves the games, so nothing that it does can touch the run.

    Every fault here is a warning. Without the `viser` setting, it does nothing. Leaving it tells
    the page how the training ended.
    """

    def __init__(
        self, settings: Settings, console: Console, is_finished: Callable[[], bool]
    ) -> None:
        self._settings, self._console, self._is_finished = settings, console, is_finished
        self._closing = contextlib.ExitStack()
        #: None unless the page may still ask for policies.
        self._connection: Any = None
        self._ending = Ending("stopped")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._connection = None
        with contextlib.suppress(Exception), self._closing:
            if isinstance(error, Exception):
                self._ending = Ending("failed", redact_text(one_line(error)))
            elif error is None and self._is_finished():
                self._ending = Ending("finished")

    def start(self, progress: Progress, export: Callable[[Path, int], None]) -> None:
        """For one run. `export` writes its policy as it stands into a folder, given the stage."""
        if not self._settings.viser:
            return
        with self._faults_as_warnings():
            folder, self._export = Path(str(self._settings.save_dir)), export
            self._folder = self._closing.enter_context(atomic.scratch(folder / "live"))
            self._launch(folder, [folder], progress.steps, os.getpid())
            self._send_policy(progress)

    def start_seeds(self, runs: Sequence[Path], steps: int) -> None:
        """For several runs, which have `steps` in all. Their best models take turns to play."""
        if self._settings.viser:
            with self._faults_as_warnings():
                self._launch(Path(str(self._settings.save_dir)), runs, steps, None)

    def offer(self, progress: Progress) -> None:
        """Between updates. It costs nothing unless a viewer is due a newer policy."""
        with self._faults_as_warnings():
            if self._connection and self._connection.poll():
                if (fault := self._connection.recv()) is None:
                    self._send_policy(progress)
                else:
                    self._give_up("games", fault)

    def _launch(self, folder: Path, runs: Sequence[Path], steps: int, pid: int | None) -> None:
        settings = self._settings
        limits = settings.timestep_limit, settings.duration
        subject = Subject(
            folder.resolve(),
            [run.resolve() for run in runs],
            f"{env_name(settings.env)}, {settings.algorithm}",
            Goal(*limits, store(settings), picks_by_rating(settings)),
            resumed_at=steps,
        )
        ours, theirs = multiprocessing.Pipe()
        with theirs:
            process = spawn(PROCESS, theirs.fileno())
        self._closing.callback(self._end, process, ours)
        ours.send(subject)
        if not ours.poll(START_SECONDS):
            raise TimeoutError(f"it did not start in {START_SECONDS} s")
        # At any verbosity, since there is no other way to learn it.
        Console().say(f"Watch the run at {ours.recv()}")
        self._connection = ours
        ours.send(self._games(pid))

    def _games(self, trainer_pid: int | None) -> bytes | str:
        """The keywords of `LiveGames`, or why they cannot be sent."""
        settings = self._settings
        keywords = {
            "trainer_pid": trainer_pid,
            "env": settings.env,
            "stages": [stage_options(settings, stage) for stage in range(len(stages_of(settings)))],
            "opponents": read_mix(eval_opponent(settings) or RANDOM),
        }
        try:
            return cloudpickle.dumps(keywords)
        except Exception as error:  # An env may hold anything.
            self._give_up("games", cause := redact_text(one_line(error)))
            return cause

    def _send_policy(self, progress: Progress) -> None:
        if self._connection:
            start = time.thread_time()
            self._export(self._folder, progress.stage)
            seconds = time.thread_time() - start
            self._connection.send(Exported(self._folder, progress.steps, progress.stage, seconds))

    @contextlib.contextmanager
    def _faults_as_warnings(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, ConnectionError):
            self._give_up("run", "its process has ended")
        except Exception as error:
            self._give_up("games" if self._connection else "run", one_line(error))

    def _give_up(self, what: str, cause: str) -> None:
        self._connection = None
        self._console.warn(f"The live page cannot show the {what} ({cause}). Training goes on.")

    def _end(self, process: subprocess.Popen, connection: Any) -> None:
        try:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                connection.send(self._ending)
                process.wait(LAST_GAME_SECONDS + ENDING_SECONDS + CLOSE_SECONDS)
        finally:
            process.kill()
            process.communicate()
            connection.close()
