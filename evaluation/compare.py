"""The command that puts runs side by side. From Python, call `evaluation.compare(...)`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envs.errors import SparringError
from evaluation.comparing.comparison import compare_runs
from evaluation.comparing.result import check_page
from evaluation.display import Note, print_parts
from evaluation.values import ENV, ENV_OPTIONS
from harnesses import kinds
from harnesses.command import (
    REQUIRED,
    SUCCESS,
    flag,
    make_callable,
    parse_flags,
    print_result,
    run_command,
)


def _page_file(value: Any, name: str) -> Path:
    file: Path = kinds.output_file().read(value, name)
    if file.suffix.lower() not in (".html", ".htm"):
        raise SparringError(f"{name} is {file}, but it writes a page. End its name in .html.")
    check_page(file)
    return file


@dataclass(frozen=True, kw_only=True)
class Flags:
    """Puts runs side by side: their curves, the settings that differ, and their final scores.

    Runs that differ only in their seed count as one setting. A final score is that of each run's
    best model, on the same test games.
    """

    runs: tuple[Path, ...] = flag(
        REQUIRED,
        kinds.repeated(kinds.path("RUN")),
        "A run's folder, that of its seeds or of a sweep, or one that holds any of those.",
        positional=True,
    )
    output: Path | None = flag(
        None, kinds.Kind("FILE.html", _page_file), "Write one self-contained page, with the curves."
    )
    episodes: int | None = flag(
        None,
        kinds.count(0),
        "Test games for each run. Unset, as many of 1000 as take about ten seconds in all. With 0, "
        "each run's last validation is its score.",
    )
    env: Any = flag(
        None,
        kinds.optional(ENV),
        "The env of the test games: an id, or module:function. Unset, each run's own.",
    )
    env_arg: Mapping[str, Any] = flag({}, ENV_OPTIONS, "An option of that env, for every run.")
    opponent: str | None = flag(
        None, kinds.text("AGENT"), "Whom all play. Unset, the opponent of each run's validations."
    )
    seed: int = flag(0, kinds.count(0), "Picks which test games are played.")
    figure: tuple[str, ...] = flag(
        (),
        kinds.repeated(kinds.text("KEY")),
        "A key of metrics.jsonl to draw, in place of the usual ones. Repeat the flag for each.",
    )
    threads: int = flag(1, kinds.count(), "Threads that step a native env.")


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "evaluation.compare", argv)
    same = {
        name: getattr(flags, name) for name in ("episodes", "env", "opponent", "seed", "threads")
    }
    result = compare_runs(*flags.runs, options=flags.env_arg, figures=flags.figure, **same)
    if flags.output:
        result["output"] = str(result.save(flags.output))
    where = (
        f"The curves are in {flags.output}"
        if flags.output
        else "For curves, add --output page.html"
    )
    print_parts([*result.parts(), Note(f"{where}.")])
    print_result(result)
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
else:
    make_callable(__name__, compare_runs)
