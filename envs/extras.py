"""The error for a package that only one of our extras installs."""

import importlib.util

from envs.errors import SparringError


class MissingExtra(SparringError):
    """Work on every game at once catches this, and leaves that game out."""


def require_extra(package: str, extra: str, needed_by: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise MissingExtra(f"{needed_by} needs {package}. Run: pip install 'sparring-rl[{extra}]'")
