"""What is the same for anyone's bot that runs as a process, whichever game it is for."""

from __future__ import annotations

import os
import signal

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


class Fault(Exception):
    """A bot has lost by its own fault. The message follows its name: `timed out`."""

    def __init__(self, reason: str, seconds: float = 0.0) -> None:
        # The reason may quote the bot, whose control codes must not reach the terminal.
        super().__init__(printable(reason[:MAX_REASON_LENGTH]))
        self.seconds = seconds


def bot_variables() -> dict[str, str]:
    inherited = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
    return inherited | FIXED_VARIABLES


def how_it_ended(code: int) -> str:
    return f"exited with code {code}" if code >= 0 else f"was killed ({signal.strsignal(-code)})"
