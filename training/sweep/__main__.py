"""Finds the best of several settings by successive halving. Run it again to carry on."""

from __future__ import annotations

if __name__ == "__main__":
    from evaluation.starting import begin_imports

    begin_imports()

import math
from collections.abc import Mapping, Sequence
from typing import Any

from evaluation.command import SUCCESS, print_result, print_table, run_command
from evaluation.values import find_env
from training.console import Console
from training.settings.commands import ConfigFlag
from training.settings.flags import read_flags
from training.settings.stored import show
from training.sweep.halving import sweep
from training.sweep.settings import SweepSettings, SweepShares


def main(argv: Sequence[str] | None = None) -> int:
    schemas = [SweepSettings, ConfigFlag, SweepShares]
    own, config, shared = read_flags(schemas, "training.sweep", __doc__, argv)
    if "env" in shared:
        shared["env"] = find_env(shared["env"])
    result = sweep(**own, **config, **shared)
    trials = sorted(
        result["trials"], key=lambda each: (-each["rounds"], -each.get("score", -math.inf))
    )
    columns = ("trial", "values", "rounds", "steps", "score", "95% interval", "win rate")
    print_table("Each trial in its last round, on validation games", columns, map(_row, trials))
    if winner := result["winner"]:
        Console(shared.get("verbose", 1)).say(
            f"The winner is {winner['run']}. To deploy it: python -m training.promote "
            f"{winner['run']} --to DIR"
        )
    print_result(result)
    return SUCCESS


def _row(trial: Mapping[str, Any]) -> list[object]:
    values = "\n".join(f"{name}={show(value)}" for name, value in trial["values"].items())
    cells = [trial["trial"], values, trial["rounds"]]
    if "score" not in trial:
        return [*cells, "", "failed" if "error" in trial else "", "", ""]
    interval = "{:.4g} to {:.4g}".format(*trial["score_ci95"])
    figures = f"{trial['steps']:,}", f"{trial['score']:.4g}", interval, f"{trial['win_rate']:.1%}"
    return [*cells, *figures]


if __name__ == "__main__":
    run_command(main)
