"""python -m training.export RUN --to DIR"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evaluation.display import print_figures
from evaluation.values import ENV, ENV_OPTIONS, OPTIONS
from harnesses import kinds
from harnesses.command import (
    CHECK_FAILED,
    REQUIRED,
    SUCCESS,
    flag,
    parse_flags,
    print_result,
    run_command,
)
from training.export.shipping import DEFAULT_STATES, ONNX, export


@dataclass(frozen=True)
class Flags:
    """Writes a trained policy in a form that runs without torch, and checks it against torch."""

    run: str = flag(
        REQUIRED,
        kinds.text("RUN"),
        "A run, which stands for its best model, or a checkpoint, an export or `pretrained`.",
        positional=True,
    )
    to: str = flag(REQUIRED, kinds.text("DIR"), "The folder to write into.")
    format: str = flag(ONNX, kinds.text("NAME"), "onnx, or one of the game's own, such as kaggle.")
    format_arg: Mapping[str, Any] = flag(
        {}, OPTIONS, "An option of a game's format. It can be repeated."
    )
    check_states: int = flag(
        DEFAULT_STATES,
        kinds.count(0),
        "Real decisions on which it must agree with torch. 0 checks none.",
    )
    env: Any = flag(
        None, ENV, "Where they come from: an id, or module:function. Unset, the policy's own."
    )
    env_arg: Mapping[str, Any] = flag({}, ENV_OPTIONS, "An option of that env. It can be repeated.")
    overwrite: bool = flag(False, kinds.SWITCH, "Replace another policy that is there.")


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "training.export", argv)
    result = export(
        flags.run,
        flags.to,
        format=flags.format,
        format_args=flags.format_arg,
        check_states=flags.check_states,
        env=flags.env,
        env_args=flags.env_arg,
        overwrite=flags.overwrite,
    )
    passed = result.get("passed", True)
    print_figures("Exported" if passed else "Not exported, since it differs from torch", result)
    print_result(result)
    return SUCCESS if passed else CHECK_FAILED


if __name__ == "__main__":
    run_command(main)
