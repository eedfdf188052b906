"""Finds the best of several settings by successive halving. Run it again to carry on."""

from __future__ import annotations

from collections.abc import Sequence

from evaluation.display import print_parts
from harnesses.command import SUCCESS, print_result, read_flags, run_command
from training.console import Console
from training.settings.schema import ConfigFlag
from training.sweep.halving import sweep
from training.sweep.plan import SweepSettings, SweepShares


def main(argv: Sequence[str] | None = None) -> int:
    schemas = [SweepSettings, ConfigFlag, SweepShares]
    own, config, shared = read_flags(schemas, "training.sweep", __doc__, argv)
    result = sweep(**own, **config, **shared)
    print_parts(result.parts())
    if winner := result["winner"]:
        Console(shared.get("verbose", 1)).say(
            f"The winner is {winner['run']}. To deploy it: python -m training.promote "
            f"{winner['run']} --to DIR"
        )
    print_result(result)
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
