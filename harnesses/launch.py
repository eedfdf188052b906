"""How a game is started: its command, folder, variables and time limits."""

from __future__ import annotations

import itertools
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path

from harnesses.errors import HarnessError, quote
from harnesses.redaction import HIDDEN, is_secret, secrets_in

DEFAULT_TIMEOUT_SECONDS = 30.0
OUR_4X = (sys.executable, "-m", "harnesses.servers.civ")
PACKAGE_ROOT = Path(__file__).parents[1]
#: Windows hands these to cmd.exe, which would read the arguments as a shell does.
SHELL_SCRIPTS = (".bat", ".cmd")
#: A shorter value is likely a size or a common word, which the log may hold for other reasons.
MIN_SECRET_LENGTH = 6
MAX_REDACTED_LENGTH = 1 << 16

#: One string, split as a shell would split it but never given to one, or its words.
Command = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass(frozen=True)
class Launch:
    #: The command as errors show it.
    name: str
    words: tuple[str, ...] = field(repr=False)
    cwd: Path | None
    environment: Mapping[str, str] = field(repr=False)
    startup_timeout: float
    reply_timeout: float
    #: What the game was given that may be a token, and what errors show in its place.
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)

    def redact(self, text: str) -> str:
        for secret in sorted(self.secrets, key=len, reverse=True):
            text = text.replace(secret, self.secrets[secret])
        return text

    def quote(self, line: str | bytearray) -> str:
        """The start of a line that the game printed."""
        start = line[:MAX_REDACTED_LENGTH]
        text = start if isinstance(start, str) else start.decode(errors="replace")
        return quote(self.redact(text).encode(errors="replace"))


def plan_launch(
    command: Command | None,
    cwd: object,
    env_vars: object,
    startup_timeout: float,
    reply_timeout: float,
) -> Launch:
    """Checks all that can be checked before the game is started."""
    folder, variables = _folder(cwd), _variables(env_vars)
    environment = {**os.environ, **variables}
    if command is None:
        # Found from any folder, even where Sparring is a checkout that is not installed.
        paths = (str(PACKAGE_ROOT), environment.get("PYTHONPATH"))
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    words = split_command(OUR_4X if command is None else command, folder)
    secrets = {
        value: f"<{name}>" for name, value in variables.items() if len(value) >= MIN_SECRET_LENGTH
    }
    named = [value for name, value in variables.items() if is_secret(name, value)]
    secrets |= dict.fromkeys(filter(None, [*named, *secrets_in(shlex.join(words))]), HIDDEN)
    return Launch(
        _display_name(words, folder),
        (_find_program(words[0], folder, environment), *words[1:]),
        folder,
        environment,
        _seconds(startup_timeout, "startup_timeout"),
        _seconds(reply_timeout, "reply_timeout"),
        secrets,
    )


def _display_name(words: list[str], cwd: Path | None) -> str:
    """The program and its script or module. Any other argument may be a token."""
    shown = words[:1]
    for before, word in itertools.pairwise(words):
        if "-m" in (before, word) or os.path.isfile(Path(cwd or "", word)):  # noqa: PTH113
            shown.append(word)
        elif shown[-1] != "...":
            shown.append("...")
    return shlex.join(shown)


def split_command(
    command: Command, cwd: Path | None = None, windows: bool = os.name == "nt"
) -> list[str]:
    """A string that is the path of a file is one word, whatever spaces it has."""
    if isinstance(command, os.PathLike):
        command = [command]
    elif isinstance(command, str):
        # Unlike Path's, this isfile takes a string that is too long to be a path.
        is_path = os.path.isfile(Path(cwd or "", command))  # noqa: PTH113
        command = [command] if is_path else _split(command, windows)
    is_words = isinstance(command, Sequence) and all(
        isinstance(word, str | os.PathLike) and "\0" not in str(word) for word in command
    )
    if not (is_words and command and str(command[0])):
        raise HarnessError(
            "command is empty or is not text. Give the program and its arguments, as one string "
            "or a list of strings."
        )
    return [os.fspath(word) for word in command]


def _split(command: str, windows: bool) -> list[str]:
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if windows:
        words.escape, words.quotes = "", '"'
    try:
        return list(words)
    except ValueError as error:
        raise HarnessError(f"Cannot split the command: {error}. Correct it.") from None


def _find_program(program: str, cwd: Path | None, environment: Mapping[str, str]) -> str:
    """A path is relative to `cwd` on every system, and a bare name is looked for on PATH."""
    is_path = any(mark in program for mark in (os.sep, os.altsep or os.sep))
    beside = Path(cwd or "", os.path.expanduser(program)).absolute()  # noqa: PTH111
    found = shutil.which(str(beside) if is_path else program, path=environment.get("PATH"))
    if found is None:
        if variable := re.match(r"(\w+)=", program):
            raise HarnessError(
                f"The command starts by setting {variable[1]}, but no shell reads it. Move that "
                "to env_vars."
            )
        if not os.path.isfile(beside):  # noqa: PTH113
            fix = "Check its path, and quote a path with spaces. No shell reads the command."
            raise HarnessError(f"Cannot start {program!r}: there is no such program. {fix}")
        if not is_path and os.access(beside, os.X_OK):
            raise HarnessError(f"Cannot start {program!r}: it is not on PATH. Write ./{program}.")
        raise HarnessError(
            f"Cannot start {program!r}: it is not executable. Make it so, or put its interpreter "
            "before it."
        )
    if os.name == "nt" and found.lower().endswith(SHELL_SCRIPTS):
        raise HarnessError(f"{found} needs a shell. Give the command that the script runs.")
    return str(Path(found).absolute())


def _folder(cwd: object) -> Path | None:
    if cwd is None:
        return None
    if isinstance(cwd, str | os.PathLike) and os.path.isdir(path := os.path.expanduser(cwd)):  # noqa: PTH111, PTH112
        return Path(path).absolute()
    raise HarnessError(f"cwd is {cwd!r}, which is no folder. Check the path.")


def _variables(env_vars: object) -> dict[str, str]:
    if env_vars is None:
        return {}
    if not isinstance(env_vars, Mapping):
        raise HarnessError("env_vars is not a table. Give values by name, as {CP_SIZE = 9}.")
    variables = {}
    for name, value in env_vars.items():
        shown = str(value).lower() if isinstance(value, bool) else str(value)
        plain = isinstance(name, str) and isinstance(value, str | Real | os.PathLike)
        if not (plain and name) or "=" in name or "\0" in name + shown:
            raise HarnessError(
                f"env_vars has a bad entry for {str(name).partition('=')[0]!r}. Give a plain name, "
                "and text or a number."
            )
        variables[name] = shown
    return variables


def _seconds(value: object, name: str) -> float:
    if isinstance(value, Real) and not isinstance(value, bool) and float(value) > 0:
        return float(value)
    raise HarnessError(f"{name} is {value!r}. Give a number of seconds above 0.")
