"""python -m training.slay_climb RUN --to DIR"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from harnesses import kinds
from harnesses.command import REQUIRED, SUCCESS, flag, parse_flags, print_result, run_command


@dataclass(frozen=True)
class Flags:
    """Splits a run of slay/Climb-v0 into every character's policies for the other Slay envs."""

    run: str = flag(
        REQUIRED,
        kinds.text("RUN"),
        "A run, which stands for its best model, or a checkpoint or an export.",
        positional=True,
    )
    to: str = flag(REQUIRED, kinds.text("DIR"), "Gets a folder for each policy.")
    odds: float = flag(
        1.0,
        kinds.number(0, 100, above=True),
        "Multiplies the odds of winning that the policies of slay/Run-v4 give. They were learnt "
        "while exploring, and greedy play wins more.",
    )
    overwrite: bool = flag(False, kinds.SWITCH, "Replace the policies that are there.")


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "training.slay_climb", argv)
    from training.slay_climb.shipping import split  # Torch is slow to load.

    run, to = kinds.expand_home(flags.run), kinds.expand_home(flags.to)
    folders = split(run, to, flags.odds, flags.overwrite)
    print_result({"exports": [str(folder) for folder in folders]})
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
