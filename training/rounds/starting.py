"""Until tests/training/test_env_versions.py has switched."""

from typing import Any

from training.rounds.learner import initial_model


def find_beginning(_: Any, spec: Any, env_id: str, name: str, rollback: None) -> None:
    initial_model(name, spec, env_id)
