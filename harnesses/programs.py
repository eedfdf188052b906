"""What is the same for anyone's bot that runs as a process, whichever game it is for."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable
from typing import TypeVar

from harnesses.errors import printable

MAX_REASON_LENGTH = 300
#: The only environment variables that a bot inherits, since others may hold the user's tokens.
#: They say where its language and packages are, and how much of the machine it may use.
INHERITED_VARIABLES = (
    *("PATH", "HOME", "TMPDIR", "LANG", "LC_ALL", "LC_CTYPE"),
    *("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    *("JAVA_HOME", "CLASSPATH", "DOTNET_ROOT", "NODE_PATH"),
    *("SYSTEMROOT", "TEMP", "TMP", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "COMSPEC", "PATHEXT"),
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "CUDA_VISIBLE_DEVICES"),
)
#: ONNX Runtime and .NET report to their makers unless they are told not to.
FIXED_VARIABLES = {
    "PYTHONHASHSEED": "0",
    "ORT_DISABLE_TELEMETRY": "1",
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
}
#: After a hang, for so long: a bot gets this many times its slowest answer, but no less than that.
STRICT_SECONDS, SLACK, LEAST_SECONDS = 600.0, 4, 0.1
#: For a bot that has hung before it ever answered.
UNTIMED_SECONDS = 1.0

Answer = TypeVar("Answer")


class Fault(Exception):
    """A bot has lost by its own fault. The message follows its name: `timed out`."""

    def __init__(self, reason: str, seconds: float = 0.0) -> None:
        # The reason may quote the bot, whose control codes must not reach the terminal.
        super().__init__(printable(reason[:MAX_REASON_LENGTH]))
        self.seconds = seconds


class Patience:
    """How long to wait for a bot. If it `runs_out`, one that hangs in every game costs little.

    Each task, such as a game's first turn, is timed apart, since a start may be far slower.
    """

    def __init__(self, runs_out: bool = False) -> None:
        self._runs_out = runs_out
        self._slowest: dict[str, float] = {}
        self._strict_until: dict[str, float] = {}

    @property
    def has_run_out(self) -> bool:
        return any(map(self._is_strict, [*self._strict_until]))

    def limit(self, task: str, usual: float) -> float:
        if not self._is_strict(task):
            return usual
        own = SLACK * self._slowest[task] if task in self._slowest else UNTIMED_SECONDS
        return min(usual, max(own, LEAST_SECONDS))

    def wait(self, task: str, usual: float, receive: Callable[[float], Answer]) -> Answer:
        """`receive` takes the limit. For a hang it raises a Fault that has `seconds`."""
        start = time.monotonic()
        try:
            answer = receive(self.limit(task, usual))
        except Fault as fault:
            if fault.seconds:
                self.note_hang(task)
            raise
        self.note_answer(task, time.monotonic() - start)
        return answer

    def note_answer(self, task: str, seconds: float) -> None:
        self._slowest[task] = max(seconds, self._slowest.get(task, 0.0))

    def note_hang(self, task: str) -> None:
        """A short limit never prolongs itself, so a bot that has only grown slower gets by."""
        if self._runs_out and not self._is_strict(task):
            self._strict_until[task] = time.monotonic() + STRICT_SECONDS

    def _is_strict(self, task: str) -> bool:
        return task in self._strict_until and time.monotonic() < self._strict_until[task]


def bot_variables() -> dict[str, str]:
    inherited = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
    return inherited | FIXED_VARIABLES


def how_it_ended(code: int) -> str:
    return f"exited with code {code}" if code >= 0 else f"was killed ({signal.strsignal(-code)})"
