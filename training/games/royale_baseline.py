"""RoyaleLearn, as its README runs it, for `evaluation.benchmark --train`."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from envs.registry import ENTRIES
from training.baselines import Baseline, Update

#: The game time of one step of RoyaleGym's `make_env()`.
STEP_MS = 500


def build_env() -> Any:
    """RoyaleLearn finds this again by its name, so it cannot be a lambda."""
    from royalegym import make_env

    return make_env()


@contextmanager
def open_royalelearn(threads: int, device: str) -> Iterator[Update]:
    """What `Learner.learn` does, an update at a time."""
    from royalelearn import Learner, LearningCoordinator

    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        config = Learner(build_env, threads=threads, device=device, save_dir=folder).config
        coordinator = LearningCoordinator(
            config, device=device, run_dir=folder, printer=None, install_signal_handler=False
        )
        # Its progress lines would mix with a command's line of JSON.
        with redirect_stdout(io.StringIO()), coordinator as run:

            def update() -> int:
                before = run.cumulative_env_steps
                run.iterate()
                return int(run.cumulative_env_steps - before)

            yield update


def steps_per_move(options: Mapping[str, Any]) -> float:
    return float({**ENTRIES["royale/Battle-v0"].defaults(), **options}["decision_ms"] / STEP_MS)


BASELINE = Baseline("RoyaleLearn", "royalelearn", "royalegym", open_royalelearn, steps_per_move)
