"""Replaces the policy in a production folder, if a candidate passes every check."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envs.errors import SparringError
from evaluation.display import print_figures, print_table
from evaluation.results import against
from evaluation.values import ENV, ENV_OPTIONS
from harnesses.command import (
    CHECK_FAILED,
    REQUIRED,
    SUCCESS,
    flag,
    print_result,
    read_flags,
    run_command,
)
from harnesses.kinds import SWITCH, count, number, path, text
from training.console import Console
from training.promote.gates import DEFAULT_GAMES, DEFAULT_STATES, promote, roll_back


@dataclass(frozen=True)
class Flags:
    to: Path = flag(REQUIRED, path("DIR"), "The production folder.")
    candidate: str | None = flag(
        None,
        text("CANDIDATE"),
        "A run, which stands for its best model, or a checkpoint, an export or pretrained.",
        positional=True,
    )
    rollback: bool = flag(False, SWITCH, "Undo the last promotion, in place of making one.")
    dry_run: bool = flag(False, SWITCH, "Make the checks, and change nothing.")
    games: int = flag(DEFAULT_GAMES, count(2), "Test games for each of the two policies.")
    margin: float = flag(
        0.0, number(), "How much worse in score the candidate may be. With 0, it must be better."
    )
    check_states: int = flag(
        DEFAULT_STATES, count(), "Real decisions on which its export must agree with torch."
    )
    seed: int = flag(0, count(0), "Picks which test games are played.")
    env: Any = flag(None, ENV, "An id, or module:function. Unset, the candidate's own.")
    env_args: Mapping[str, Any] = flag(
        {}, ENV_OPTIONS, "An option of the env. It can be repeated.", aliases=("env_arg",)
    )
    opponent: str | None = flag(
        None,
        text("AGENT"),
        "Plays the other seats. Unset, the run's evaluation opponent, or else the game's script.",
    )
    baseline: str = flag(
        "random", text("AGENT"), "What the candidate must beat while production is empty."
    )
    threads: int = flag(1, count(), "Threads that step a native env.")


def main(argv: Sequence[str] | None = None) -> int:
    (given,) = read_flags([Flags], "training.promote", __doc__, argv)
    if given.pop("rollback", False):
        if given.keys() != {"to"}:
            raise SparringError("--rollback takes --to alone. Leave out the rest.")
        result = roll_back(given["to"])
        print_figures("Rolled back", result)
        print_result(result)
        return SUCCESS
    if "candidate" not in given:
        raise SparringError("There is nothing to promote. Name a run, or give --rollback.")
    result = promote(**given)
    rows = (
        (name.replace("_", " "), "passed" if check["passed"] else "failed", check["summary"])
        for name, check in result["checks"].items()
    )
    title = f"{result['candidate']} beside {result['incumbent']}{against(result['opponent'])}"
    print_table(title, ("check", "result", "evidence"), rows)
    kept = f" The old policy is kept in {result['kept']}." if result["kept"] else ""
    Console().say(f"Promoted into {result['to']}.{kept}" if result["promoted"] else "Not promoted.")
    print_result(result)
    return SUCCESS if result["passed"] else CHECK_FAILED


if __name__ == "__main__":
    run_command(main)
