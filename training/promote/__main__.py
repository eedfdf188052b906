"""Replaces the policy in a production folder, if a candidate passes every check."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from envs.errors import SparringError
from evaluation.display import print_figures, print_table
from evaluation.results import against
from harnesses.command import CHECK_FAILED, SUCCESS, flag, print_result, read_flags, run_command
from harnesses.kinds import SWITCH
from training.console import Console
from training.promote.gates import PromoteSettings, promote
from training.promote.production import Production


@dataclass(frozen=True)
class Rollback:
    rollback: bool = flag(False, SWITCH, "Undo the last promotion, in place of making one.")


def main(argv: Sequence[str] | None = None) -> int:
    given, mode = read_flags([PromoteSettings, Rollback], "training.promote", __doc__, argv)
    if mode.get("rollback"):
        if given.keys() != {"to"}:
            raise SparringError("--rollback takes --to alone. Leave out the rest.")
        result = Production(given["to"]).roll_back()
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
