"""Checks that a folder of demonstrations or a sweep holds the experiment that is asked for."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from envs.errors import SparringError
from envs.fingerprints import digest
from envs.options import show
from envs.registry import DEFAULT_ENV
from training.identity import differing, file_digests, play_digests
from training.settings.stored import differences, to_json

#: Pairs of digests: settings as they are stored, and as a launch in this process left them.
_drifts: set[tuple[str, str]] = set()


class Experiment(NamedTuple):
    #: As they are stored.
    settings: Mapping[str, Any]
    #: From `input_digests`.
    inputs: Mapping[str, str]

    def check_same(self, asked: Experiment, made: str, advice: str) -> None:
        """`made` starts the error, as in "runs/a was collected"."""
        if (digest(self.settings), digest(asked.settings)) not in _drifts:
            for name, (was, now) in differences(self.settings, asked.settings).items():
                old = f"no {name}" if was is None else f"{name}={show(was, name)}"
                new = "none" if now is None else show(now, name)
                raise SparringError(f"{made} with {old}, but this asks for {new}. {advice}")
        for name in differing(self.inputs, asked.inputs):
            raise SparringError(f"Since {made}, {name} has changed. {advice}")


def input_digests(settings: Mapping[str, Any], play: bool) -> dict[str, str]:
    """Digests of what settings only name: the env, and each model or agent file at any depth.

    With `play`, a short game shows what a user's env reads from files or the environment.
    """
    env, options = settings.get("env", DEFAULT_ENV), settings.get("env_args", {})
    return file_digests(settings) | (play_digests(env, options) if play else {})


@contextlib.contextmanager
def allowing_drift(stored: Mapping[str, Any], settings: Mapping[str, Any]) -> Iterator[None]:
    """Lets this process carry on later, although the work changes an object in `settings`.

    A teacher may count its calls, for example, which changes its digest.
    """
    try:
        yield
    finally:
        _drifts.add((digest(stored), digest(to_json(dict(settings)))))
