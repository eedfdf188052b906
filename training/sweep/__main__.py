"""Finds the best of several settings by successive halving. Run it again to carry on."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from envs.options import show
from evaluation.display import print_table
from evaluation.results import WINS_SUFFIX, against
from harnesses.command import SUCCESS, print_result, read_flags, run_command
from training.console import Console
from training.settings.schema import ConfigFlag
from training.sweep.halving import sweep
from training.sweep.plan import SweepSettings, SweepShares


def main(argv: Sequence[str] | None = None) -> int:
    schemas = [SweepSettings, ConfigFlag, SweepShares]
    own, config, shared = read_flags(schemas, "training.sweep", __doc__, argv)
    result = sweep(**own, **config, **shared)
    trials = sorted(
        result["trials"], key=lambda each: (-each["rounds"], -each.get("score", -math.inf))
    )
    title = f"Each trial in its last round, on validation games{against(result['opponent'])}"
    columns = ("trial", "values", "rounds", "steps", "score", "95% interval", "win rate")
    print_table(title, columns, map(_row, trials))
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
    harder = (
        f"{key.replace('_', ' ')}: {trial[key]:,}" for key in trial if key.endswith(WINS_SUFFIX)
    )
    wins = "\n".join([f"{trial['win_rate']:.1%}", *harder])
    return [*cells, f"{trial['steps']:,}", f"{trial['score']:.4g}", interval, wins]


if __name__ == "__main__":
    run_command(main)
