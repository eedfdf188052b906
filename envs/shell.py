"""Commands for a user to paste into their shell, which on Windows is PowerShell."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

#: A word that PowerShell passes on as it is.
PLAIN = re.compile(r"[\w./\\:=+-]+")


def command_line(words: Sequence[str], powershell: bool = sys.platform == "win32") -> str:
    if not powershell:
        return shlex.join(words)
    quoted = [word if PLAIN.fullmatch(word) else _quoted(word) for word in words]
    # Without the call operator, a quoted program is only a string.
    return " ".join(quoted if quoted[0] == words[0] else ["&", *quoted])


def _quoted(word: str) -> str:
    return "'" + word.replace("'", "''") + "'"


def short_path(program: Path) -> str:
    """Relative if it is in a folder under this one. A bare name would be looked for on PATH."""
    here = Path.cwd()
    is_below = program.is_relative_to(here) and program.parent != here
    return str(program.relative_to(here) if is_below else program)
