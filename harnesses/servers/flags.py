"""A server's flags, each of which a `CP_` variable can give as well."""

from __future__ import annotations

import argparse
import os
from collections.abc import Mapping


def read_flags(
    server: str, description: str | None, flags: Mapping[str, tuple[str | int, str]]
) -> argparse.Namespace:
    """`flags` has each one's default and meaning. `--max-turns` has the variable CP_MAX_TURNS."""
    parser = argparse.ArgumentParser(
        f"python -m harnesses.servers.{server}", description=description
    )
    for name, (default, meaning) in flags.items():
        variable = "CP_" + name.removeprefix("--").replace("-", "_").upper()
        parser.add_argument(
            name,
            nargs=None if name.startswith("--") else "?",
            type=type(default),
            default=os.environ.get(variable, default),
            help=f"{meaning} (default: {variable}, or {default})",
        )
    return parser.parse_args()
