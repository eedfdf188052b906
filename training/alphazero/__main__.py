"""Trains by search, with Gumbel AlphaZero. Run it again to carry on. See docs/alphazero.md."""

from __future__ import annotations

from collections.abc import Sequence

from harnesses.command import run_command
from training import command
from training.settings.schema import ALPHAZERO


def main(argv: Sequence[str] | None = None) -> int:
    return command.main("training.alphazero", __doc__, argv, ALPHAZERO)


if __name__ == "__main__":
    command.exit_quickly()
    run_command(main)
