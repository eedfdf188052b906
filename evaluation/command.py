"""Until its callers have switched to harnesses.command."""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr
from dataclasses import fields
from pathlib import Path
from typing import NoReturn, TypeVar

import tyro

from envs.errors import SparringError, unknown
from envs.paths import expand_home
from envs.registry import is_env_option
from evaluation.display import print_figures as print_figures
from evaluation.display import print_table as print_table
from evaluation.display import show_and_save as show_and_save
from harnesses import command
from harnesses.command import BAD_INPUT as BAD_INPUT
from harnesses.command import CHECK_FAILED as CHECK_FAILED
from harnesses.command import INTERRUPTED as INTERRUPTED
from harnesses.command import PIPE_CLOSED as PIPE_CLOSED
from harnesses.command import SUCCESS as SUCCESS
from harnesses.command import flag_for as flag_for
from harnesses.command import print_result as print_result
from harnesses.command import shorten_warnings as shorten_warnings

Flags = TypeVar("Flags")

#: Colour codes, and the box that tyro draws round an error: in dashes, unless stdout is UTF-8.
DECORATION = re.compile(r"\x1b\[[0-9;]*m|[\u2500-\u257f]|-{20,}")


def parse_flags(flags: type[Flags], prog: str, argv: Sequence[str] | None = None) -> Flags:
    """Reads a dataclass from the command line. A tuple field is a flag that may be repeated."""
    config = (tyro.conf.UseAppendAction, tyro.conf.FlagCreatePairsOff)
    known = ["--help", *(flag_for(each.name) for each in fields(flags))]  # type: ignore[arg-type]
    words = list(sys.argv[1:] if argv is None else argv)
    for word in words:
        if word.startswith("--") and word.partition("=")[0].replace("_", "-") not in known:
            raise stray_word(word, known)
    try:
        with redirect_stderr(io.StringIO()) as box:
            return tyro.cli(flags, prog=f"python -m {prog}", args=words, config=config)
    except SystemExit as ending:
        if not ending.code:
            raise
    # The box has a title, the cause, and then paragraphs of help.
    _, *lines = (line.strip() for line in DECORATION.sub("", box.getvalue()).strip().splitlines())
    cause = " ".join("\n".join(lines).strip().partition("\n\n")[0].split())
    raise SparringError(f"{cause.rstrip('.')}. See --help.")


def stray_word(word: str, known: Sequence[str]) -> SparringError:
    """The error for a word on the command line that is none of the `known` flags."""
    if not word.startswith("-"):
        return SparringError(f"{word!r} follows no flag. Put one before it, or see --help.")
    flag = word.partition("=")[0]
    name = flag.lstrip("-").replace("-", "_")
    if "--env-arg" in known and is_env_option(name):
        return SparringError(f"{name} is an option of the env. Write --env-arg {name}=VALUE.")
    return unknown("flag", flag, known)


def run_command(main: Callable[[], int]) -> NoReturn:
    command.run_command(main, uses_stdout=True)


def check_output(path: Path | None, flag: str) -> Path | None:
    """Before any work, so that a slip in the path costs nothing. Returns it with ~ expanded."""
    if path is None:
        return None
    path = expand_home(path)
    nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
    if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
        raise SparringError(f"Cannot write {flag} {path}. Name a file in a writable folder.")
    return path
