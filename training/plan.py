"""Use training.run."""

from typing import Any

from training.run import Run


def make_plan(given: Any, console: Any) -> Any:
    run: Any = Run.open(given, console)
    run.folder = run
    return run
