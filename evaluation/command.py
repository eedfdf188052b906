"""What every command shares: flags from a dataclass, one-line errors, exit codes and results."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn, TypeVar

import tyro

Flags = TypeVar("Flags")

SUCCESS, CHECK_FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def parse_flags(flags: type[Flags], prog: str, argv: Sequence[str] | None = None) -> Flags:
    """Reads a dataclass from the command line. A tuple field is a flag that may be repeated."""
    config = (tyro.conf.UseAppendAction, tyro.conf.FlagCreatePairsOff)
    return tyro.cli(flags, prog=f"python -m {prog}", args=argv, config=config)


def run_command(main: Callable[[], int]) -> NoReturn:
    """Exits with `main`'s code. SPARRING_TRACEBACK=1 shows where an error came from."""
    try:
        code = main()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        code = INTERRUPTED
    # The engines raise a plain ValueError where Python code raises a SparringError.
    except (ValueError, OSError) as error:
        if os.environ.get("SPARRING_TRACEBACK"):
            raise
        print(f"error: {error}", file=sys.stderr)
        code = BAD_INPUT
    sys.exit(code)


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table for people, on stderr. Its text is never read as markup."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(title=Text(title), title_justify="left")
    for index, column in enumerate(columns):
        table.add_column(Text(column), justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    Console(stderr=True, width=None if sys.stderr.isatty() else 120).print(table)


def print_result(result: Mapping[str, Any]) -> None:
    """The one JSON line for programs, on stdout."""
    print(json.dumps(result), flush=True)
