"""The error for a package that only one of our extras installs."""

from __future__ import annotations

import importlib.util
import re
import shutil
import sys
from pathlib import Path

from envs.errors import SparringError
from envs.shell import command_line, short_path

DISTRIBUTION = "sparring-rl"
#: The extras whose packages need a newer Python than we do.
OLDEST_PYTHON = {"royalegym": (3, 12)}


class MissingExtra(SparringError):
    """A command that covers every game catches this, and leaves that game out."""


def require_extra(package: str, extra: str, needed_by: str) -> None:
    if importlib.util.find_spec(package) is not None:
        return
    cause = f"{needed_by} needs {package}, from the {extra} extra"
    if sys.version_info < (oldest := OLDEST_PYTHON.get(extra, ())):
        raise MissingExtra(
            f"{cause}, and that needs Python {'.'.join(map(str, oldest))} or newer. Install "
            "Sparring with that extra under a newer Python."
        )
    raise MissingExtra(f"{cause}. Run: {install_command(*_requirements(extra))}")


def install_command(*arguments: str) -> str:
    """The command that installs into this Python, whose environment may not be the active one."""
    python = short_path(Path(sys.executable))
    if importlib.util.find_spec("pip") is None and shutil.which("uv"):
        return command_line(["uv", "pip", "install", "--python", python, *arguments])
    return command_line([python, "-m", "pip", "install", *arguments])


def _requirements(extra: str) -> list[str]:
    """The extra's packages. Sparring is on no package index, so `sparring-rl[extra]` would fail."""
    from importlib import metadata

    try:
        declared = metadata.requires(DISTRIBUTION) or []
    except metadata.PackageNotFoundError:
        declared = []
    marker = re.compile(rf"""\s*(;|and)\s*extra == ["']{re.escape(extra)}["']$""")
    listed = [marker.sub("", line) for line in declared if marker.search(line)]
    # A checkout may not be installed, or may have gained the extra since.
    return listed or ["--editable", f"{Path(__file__).parents[1]}[{extra}]"]
