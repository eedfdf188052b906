"""Trains MaskablePPO. Run it again to carry on. docs/training.md explains the rest."""

from __future__ import annotations

from collections.abc import Sequence

from harnesses.command import run_command
from training import command


def main(argv: Sequence[str] | None = None) -> int:
    return command.main("training.maskable_ppo", __doc__, argv)


if __name__ == "__main__":
    command.exit_quickly()
    run_command(main)
