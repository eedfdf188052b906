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

from evaluation.command import (
    CHECK_FAILED,
    SUCCESS,
    parse_flags,
    print_figures,
    print_result,
    run_command,
)
from evaluation.values import find_env, parse_count, parse_env_args
from training.export.shipping import DEFAULT_STATES, NUMPY, export


@dataclass(frozen=True)
class Flags:
    """Writes a trained policy in a form that runs without torch, and checks it against torch."""

    run: Positional[Annotated[str, arg(metavar="RUN")]]
    """A run, which stands for its best model, or a checkpoint, an export or `pretrained`."""
    to: Annotated[Path, arg(metavar="DIR")]
    """The folder to write into."""
    format: Annotated[str, arg(metavar="NAME")] = NUMPY
    """numpy, onnx, or one of the game's own, such as kaggle."""
    format_arg: Annotated[tuple[str, ...], arg(metavar="KEY=VALUE")] = ()
    """An option of a game's format. It can be repeated."""
    check_states: Annotated[str, arg(metavar="N")] = str(DEFAULT_STATES)
    """Real decisions on which it must agree with torch. 0 checks none."""
    env: Annotated[str | None, arg(metavar="ID")] = None
    """Where they come from: an id, or module:function. Unset, the policy's own."""
    env_arg: Annotated[tuple[str, ...], arg(metavar="KEY=VALUE")] = ()
    """An option of that env. It can be repeated."""
    overwrite: bool = False
    """Replace another policy that is there."""


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "training.export", argv)
    result = export(
        flags.run,
        flags.to,
        format=flags.format,
        format_args=parse_env_args(flags.format_arg, "--format-arg"),
        check_states=parse_count(flags.check_states, "--check-states"),
        env=find_env(flags.env),
        env_args=parse_env_args(flags.env_arg),
        overwrite=flags.overwrite,
    )
    passed = result.get("passed", True)
    print_figures("Exported" if passed else "Not exported, since it differs from torch", result)
    print_result(result)
    return SUCCESS if passed else CHECK_FAILED


if __name__ == "__main__":
    run_command(main)
