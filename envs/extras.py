"""The error for a package that only one of our extras installs."""

import importlib.util

from envs.errors import SparringError


def require_extra(package: str, extra: str, needed_by: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise SparringError(f"{needed_by} needs {package}. Run: pip install 'sparring-rl[{extra}]'")
