"""python -m training.export RUN --to DIR"""

from __future__ import annotations

if __name__ == "__main__":
    from evaluation.starting import begin_imports

    begin_imports()

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from evaluation.command import SUCCESS, parse_flags, print_result, print_table, run_command
from training.export.copying import copy_export


@dataclass(frozen=True)
class Flags:
    """Copies a trained policy out as policy.json and policy.npz, which run without torch."""

    run: Positional[Annotated[str, arg(metavar="RUN")]]
    """A run, which stands for its best model, or a checkpoint, an export or `pretrained`."""
    to: Annotated[Path, arg(metavar="DIR")]
    """The folder to write into."""
    overwrite: bool = False
    """Replace another policy that is there."""


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "training.export", argv)
    result = copy_export(flags.run, flags.to, overwrite=flags.overwrite)
    print_table("Exported", list(result), [list(result.values())])
    print_result(result)
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
