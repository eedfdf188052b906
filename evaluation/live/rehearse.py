"""The command that plays the live Slay bot against our engine, over the mod's protocol."""

from __future__ import annotations

if __name__ == "__main__":
    from evaluation.starting import begin_imports

    begin_imports()

import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import arg

from envs.errors import SparringError, whole_number
from envs.slay.content import HIGHEST_ASCENSION
from evaluation.command import (
    CHECK_FAILED,
    SUCCESS,
    parse_flags,
    print_figures,
    print_result,
    run_command,
)
from evaluation.live.rehearsal import FAULTS, rehearse
from evaluation.live.slay.settings import MAX_WAIT_SECONDS, Settings, full_path


@dataclass(frozen=True)
class Flags:
    """Plays whole runs with the live bot against a stand-in for the game, and again in process.

    It fails on any invalid command, fallback or loop.
    """

    runs: int = 10
    """Whole runs, on test seeds."""
    seed: int = 0
    """Picks which test seeds are played."""
    ascension: int = 0
    """0 to 20."""
    macro: Annotated[str | None, arg(metavar="AGENT")] = None
    """Who plays between fights, as for the bot."""
    combat: Annotated[str | None, arg(metavar="AGENT")] = None
    """Who fights, as for the bot."""
    policy_assets: Annotated[Path | None, arg(metavar="FOLDER")] = None
    """A folder with combat/ and macro/ exports, or one run or export."""
    started: int = 1
    """How many of the runs start the bot as a process, as the mod does."""
    python: Annotated[str | None, arg(metavar="PATH")] = None
    """The Python of those processes. Without it, this one."""


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "evaluation.live.rehearse", argv)
    python = shutil.which(flags.python or sys.executable)
    if python is None:
        raise SparringError(f"--python is {flags.python!r}, which is no program. Check the path.")
    settings = Settings(
        ascension=whole_number("--ascension", flags.ascension, 0, HIGHEST_ASCENSION),
        policy_assets=flags.policy_assets and full_path(str(flags.policy_assets)),
        macro=flags.macro,
        combat=flags.combat,
        seconds=MAX_WAIT_SECONDS,  # Only the budget ends a search, so that results repeat.
    )
    report = rehearse(
        settings,
        whole_number("--runs", flags.runs, 1),
        seed=whole_number("--seed", flags.seed, 0),
        python=str(full_path(python)),
        started=whole_number("--started", flags.started, 0),
    )
    print_figures("Over the protocol, against in process", report)
    print_result(report)
    return CHECK_FAILED if any(report[fault] for fault in FAULTS) else SUCCESS


if __name__ == "__main__":
    run_command(main)
