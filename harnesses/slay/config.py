"""CommunicationMod's config.properties, which names the command that the mod starts."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from harnesses import kinds
from harnesses.command import print_result
from harnesses.errors import SparringError
from harnesses.files import write_with_backup
from harnesses.slay.connection import tell

LAUNCHER = "sparring_bot.sh"
TRIAL_SECONDS = 120
#: A line of a Java properties file. One that ends in a lone backslash goes on, unless a comment.
LINE = re.compile(
    r"[ \t\f]*[#!][^\r\n]*(?:\r\n?|\n|\Z)|(?:\\\r\n|\\.|[^\\\r\n])*\\?(?:\r\n?|\n|\Z)", re.DOTALL
)


def default_path() -> Path:
    if sys.platform == "win32":
        folder = Path(os.environ.get("LOCALAPPDATA") or os.environ.get("APPDATA") or Path.home())
    elif sys.platform == "darwin":
        folder = Path.home() / "Library/Preferences"
    else:
        folder = Path.home() / ".config"  # ModTheSpire ignores XDG_CONFIG_HOME.
    return folder / "ModTheSpire/CommunicationMod/config.properties"


def _read_config_path(text: str, name: str) -> Path:
    return kinds.path().read(text, name).absolute() if text else default_path()


CONFIG_FILE = kinds.Kind("FILE", _read_config_path, bare="")


def escaped(value: str) -> str:
    """As Java's Properties.store writes a value."""

    def escape(match: re.Match[str]) -> str:
        if match[0] in "\\:=#!":
            return "\\" + match[0]
        units = match[0].encode("utf-16-be", "surrogatepass").hex().upper()
        return "".join(f"\\u{units[at : at + 4]}" for at in range(0, len(units), 4))

    return re.sub(r"[\\:=#!]|[^ -~]|^ ", escape, value)


def with_values(text: str, values: Mapping[str, str]) -> str:
    """A properties file with these keys set, and every other line as it was."""
    named = re.compile(rf"[ \t\f]*({'|'.join(map(re.escape, values))})([ \t\f=:\r\n]|\Z)")
    kept = "".join(line for line in LINE.findall(text) if not named.match(line))
    # An empty line ends one that was left open.
    ending = "\n\n" if kept.rstrip("\r\n").endswith("\\") else "\n"
    kept = kept.rstrip("\r\n") + ending if kept.strip() else ""
    return kept + "".join(f"{key}={escaped(value)}\n" for key, value in values.items())


def _has_space(word: str) -> bool:
    return any(letter.isspace() for letter in word)


def _launcher_for(words: Sequence[str], config: Path) -> Path | None:
    """The mod cuts its command at every space, and heeds no quotes. A shell script can."""
    spaced = [word for word in words if _has_space(word)]
    if not spaced:
        return None
    launcher = config.with_name(LAUNCHER)
    if os.name == "nt" or _has_space(str(launcher)):
        raise SparringError(
            f"CommunicationMod cannot take a path with a space, and {spaced[0]!r} has one. Move "
            "it, or link to it from a path that has none."
        )
    return launcher


def write_config(path: Path, words: Sequence[str]) -> dict[str, str | None]:
    """Has the mod start the command `words` with the game. Returns what was written where."""
    launcher = _launcher_for(words, path)
    command = f"/bin/sh {launcher}" if launcher else " ".join(words)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        before = path.read_bytes().decode("latin-1") if path.exists() else ""
        if launcher:
            write_with_backup(launcher, os.fsencode(f"exec {' '.join(map(shlex.quote, words))}\n"))
        after = with_values(before, {"command": command, "runAtGameStart": "true"})
        backup = write_with_backup(path, after.encode("latin-1"))
    except OSError as error:
        raise SparringError(
            f"{path} cannot be written ({error.strerror}). Name another file after --write-config."
        ) from None
    return {"config": str(path), "backup": str(backup) if backup else None, "command": command}


def install(path: Path, words: Sequence[str], name: str) -> None:
    """`write_config`, for a command. `name` is what the player is told will start."""
    written = write_config(path, words)
    tell(f"Wrote {written['config']}. {name} now starts with the game, which must be restarted.")
    if written["backup"]:
        tell(f"The old file is kept as {written['backup']}.")
    print_result(written)


def why_it_fails(words: Sequence[str]) -> str | None:
    """Starts a command as the mod would, since the game shows nothing of one that fails."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            trial = subprocess.run(
                words,
                cwd=folder,
                input="",
                capture_output=True,
                errors="replace",
                timeout=TRIAL_SECONDS,
            )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{error}."
    if not trial.returncode and trial.stdout == "ready\n":
        return None
    said = trial.stderr.strip().rpartition("\n")[2]
    return said.partition("error: ")[2] or said or "It did not say `ready`."
