"""The bot's entry point. Any Python from 3.7 on can run this folder by its path."""

import sys
from pathlib import Path
from types import ModuleType


def stub_packages() -> None:
    """Makes our modules importable without running `envs/__init__.py`, which needs Gymnasium.

    Their parent stays off the path: it may be the site-packages of another Python.
    """
    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    for name in ("envs", "envs.slay", "evaluation", "harnesses"):
        package = ModuleType(name)
        package.__path__ = [str(here.parents[2].joinpath(*name.split(".")))]
        sys.modules.setdefault(name, package)


if __name__ == "__main__":
    stub_packages()
    from evaluation.live.slay.command import main
    from harnesses.command import run_command

    run_command(main, uses_stdout=True)
