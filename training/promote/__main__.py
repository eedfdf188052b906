"""python -m training.promote CANDIDATE --to DIR"""

from __future__ import annotations

if __name__ == "__main__":
    from evaluation.starting import begin_imports

    begin_imports()

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from envs.errors import SparringError
from evaluation.command import (
    CHECK_FAILED,
    SUCCESS,
    parse_flags,
    print_figures,
    print_result,
    print_table,
    run_command,
)
from evaluation.values import find_env, parse_count, parse_env_args
from training.console import Console
from training.promote.gates import DEFAULT_GAMES, DEFAULT_STATES, promote, roll_back


@dataclass(frozen=True)
class Flags:
    """Replaces the policy in a production folder, if a candidate passes every check."""

    to: Annotated[Path, arg(metavar="DIR")]
    """The production folder."""
    candidate: Positional[Annotated[str | None, arg(metavar="CANDIDATE")]] = None
    """A run, which stands for its best model, or a checkpoint, an export or `pretrained`."""
    rollback: bool = False
    """Undo the last promotion, in place of making one."""
    dry_run: bool = False
    """Make the checks, and change nothing."""
    games: Annotated[str, arg(metavar="N")] = str(DEFAULT_GAMES)
    """Test games for each of the two policies."""
    margin: Annotated[float, arg(metavar="X")] = 0.0
    """How much worse in score the candidate may be. With 0, it must be clearly better."""
    check_states: Annotated[str, arg(metavar="N")] = str(DEFAULT_STATES)
    """Real decisions on which its export must agree with torch."""
    seed: Annotated[str, arg(metavar="N")] = "0"
    """Picks which test games are played."""
    env: Annotated[str | None, arg(metavar="ID")] = None
    """An id, or module:function. Unset, the candidate's own."""
    env_arg: Annotated[tuple[str, ...], arg(metavar="KEY=VALUE")] = ()
    """An option of the env. It can be repeated."""
    opponent: Annotated[str | None, arg(metavar="AGENT")] = None
    """Plays the other seats. Unset, the env's heuristic, or else random."""
    baseline: Annotated[str, arg(metavar="AGENT")] = "random"
    """What the candidate must beat while production is empty."""
    threads: Annotated[int, arg(metavar="N")] = 1
    """Threads that step a native env."""


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "training.promote", argv)
    if flags.rollback:
        if flags != Flags(flags.to, rollback=True):
            raise SparringError("--rollback takes --to alone. Leave out the rest.")
        result = roll_back(flags.to)
        print_figures("Rolled back", result)
        print_result(result)
        return SUCCESS
    if flags.candidate is None:
        raise SparringError("There is nothing to promote. Name a run, or give --rollback.")
    result = promote(
        flags.candidate,
        flags.to,
        games=parse_count(flags.games, "--games"),
        margin=flags.margin,
        check_states=parse_count(flags.check_states, "--check-states"),
        seed=parse_count(flags.seed, "--seed"),
        env=find_env(flags.env),
        env_args=parse_env_args(flags.env_arg),
        opponent=flags.opponent,
        baseline=flags.baseline,
        threads=flags.threads,
        dry_run=flags.dry_run,
    )
    rows = (
        (name.replace("_", " "), "passed" if check["passed"] else "failed", check["summary"])
        for name, check in result["checks"].items()
    )
    title = f"{result['candidate']} against {result['incumbent']}"
    print_table(title, ("check", "result", "evidence"), rows)
    kept = f" The old policy is kept in {result['kept']}." if result["kept"] else ""
    Console().say(f"Promoted into {result['to']}.{kept}" if result["promoted"] else "Not promoted.")
    print_result(result)
    return SUCCESS if result["passed"] else CHECK_FAILED


if __name__ == "__main__":
    run_command(main)
