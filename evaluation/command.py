"""What every command shares: flags from a dataclass, one-line errors, exit codes and results."""

from __future__ import annotations

import io
import json
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stderr
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import tyro

from envs.errors import SparringError, unknown
from envs.paths import expand_home
from envs.registry import is_env_option
from evaluation.display import Shown, Table, figures_table, print_parts
from evaluation.starting import end_imports

Flags = TypeVar("Flags")

SUCCESS, CHECK_FAILED, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 0, 1, 2, 130, 141
#: Colour codes, and the box that tyro draws round an error: in dashes, unless stdout is UTF-8.
DECORATION = re.compile(r"\x1b\[[0-9;]*m|[\u2500-\u257f]|-{20,}")


def flag_for(name: str) -> str:
    return "--" + name.replace("_", "-")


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


def shorten_warnings() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"


def run_command(main: Callable[[], int]) -> NoReturn:
    """Exits with `main`'s code. SPARRING_TRACEBACK=1 shows where an error came from."""
    shorten_warnings()
    # Output that is sent to a file on Windows has a code page, which lacks most characters.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        end_imports()
        code = main()
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        code = INTERRUPTED
    except BrokenPipeError:
        # The reader has seen enough, as `head` has. Python would flush again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = PIPE_CLOSED
    # The engines raise a plain ValueError where Python code raises a SparringError.
    except (ValueError, OSError) as error:
        if os.environ.get("SPARRING_TRACEBACK"):
            raise
        print(f"error: {error}", file=sys.stderr)
        code = BAD_INPUT
    sys.exit(code)


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table for people, on stderr. Its text is never read as markup."""
    print_parts([Table(title, columns, rows)])


def print_figures(title: str, result: Mapping[str, Any]) -> None:
    """A flat result as a table, with a line for each figure."""
    print_parts([figures_table(title, result)])


def check_output(path: Path | None, flag: str) -> Path | None:
    """Before any work, so that a slip in the path costs nothing. Returns it with ~ expanded."""
    if path is None:
        return None
    path = expand_home(path)
    nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
    if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
        raise SparringError(f"Cannot write {flag} {path}. Name a file in a writable folder.")
    return path


def show_and_save(result: Shown, output: Path | None) -> None:
    try:
        print_parts(result.parts())
        print_result(result)
    finally:  # A closed pipe must not cost the file, nor a full disk the tables.
        if output:
            output.parent.mkdir(parents=True, exist_ok=True)
            output.write_text(json.dumps(result, indent=2) + "\n", encoding="utf-8")


def print_result(result: Mapping[str, Any]) -> None:
    """The one JSON line for programs, on stdout."""
    print(json.dumps(result), flush=True)
