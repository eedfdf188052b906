"""Our packages have plain names, so a user's own module can hide one. This says so.

It stands outside them, since any of them may be the hidden one.
"""

import importlib.util
import sys
from pathlib import Path

#: By package: something that ours holds, and another of its name would not.
MARKS = {"envs": "slay", "evaluation": "round_robin.py", "harnesses": "protocol.schema.json"}
BAD_INPUT = 2


def require_ours(*packages: str) -> None:
    """Runs none of the code of a module that is in the way."""
    for package in packages:
        try:
            spec = importlib.util.find_spec(package)
        except ValueError:  # It has been put in place by hand.
            continue
        if spec is None or spec.origin is None:
            continue
        folders = spec.submodule_search_locations or ()
        if not any(Path(folder, MARKS[package]).exists() for folder in folders):
            _refuse(package, Path(spec.origin).parent if folders else Path(spec.origin))


def _refuse(package: str, hider: Path) -> None:
    message = (
        f"{hider} hides Sparring's package {package}. Rename it, or keep its folder off the "
        "import path, as python -P does for the current one."
    )
    # Python holds this in place of the program's name while it looks for a `-m` module.
    if sys.argv[:1] == ["-m"]:
        print(f"error: {message}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    raise ImportError(message)
