"""Keeps a folder of demonstrations, a clone or a sweep from being taken for another experiment."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from envs.agents.export_files import ALL_EXPORT_FILES, load_best
from envs.agents.names import agent_file
from envs.agents.places import locate
from envs.errors import SparringError
from envs.fingerprints import digest
from envs.options import show
from evaluation.cluster.archive import strings_in
from training.identity import identify
from training.settings.schema import Settings
from training.settings.stored import differences, to_json

DIGEST_LENGTH = 16
#: Digests of settings as they are stored, and as a launch in this process left them.
_drifts: set[tuple[str, str]] = set()


def input_digests(settings: Mapping[str, Any], play: bool) -> dict[str, str]:
    """Digests of what settings only name: the env, and each model or agent file at any depth.

    With `play`, a short game shows what a user's env reads from files or the environment.
    """
    digests = {}
    env = {name: settings[name] for name in ("env", "env_args") if name in settings}
    if play and (game := identify(Settings(**env), play).play):
        digests["its env"] = game
    for written in filter(None, strings_in(settings)):
        # Most text names no model, and one that cannot be read is refused where it is loaded.
        with contextlib.suppress(OSError, ValueError):
            path = locate(written)
            if path.is_file() and (path.suffix.lower() == ".zip" or agent_file(path)):
                digests[written] = _digest([path])
            elif export := load_best(path, _export_digest):
                digests[written] = export
    return digests


def check_same_settings(
    before: Mapping[str, Any], now: Mapping[str, Any], made: str, advice: str
) -> None:
    """Both are as stored. `made` starts the error, as in "runs/a was collected"."""
    if (digest(before), digest(now)) in _drifts:
        return
    for name, (was, asked) in differences(before, now).items():
        old = f"no {name}" if was is None else f"{name}={show(was, name)}"
        new = "none" if asked is None else show(asked, name)
        raise SparringError(f"{made} with {old}, but this asks for {new}. {advice}")


@contextlib.contextmanager
def allowing_drift(stored: Mapping[str, Any], settings: Mapping[str, Any]) -> Iterator[None]:
    """What the work itself changes in `settings`, such as a teacher's count of its calls, does not
    make this process's next launch another experiment.
    """
    try:
        yield
    finally:
        _drifts.add((digest(stored), digest(to_json(dict(settings)))))


def check_same_inputs(
    before: Mapping[str, str], now: Mapping[str, str], made: str, advice: str
) -> None:
    """Both are digests by name. One that only one side has is not known to differ."""
    for name in before:
        if before[name] != now.get(name, before[name]):
            raise SparringError(f"Since {made}, {name} has changed. {advice}")


def _export_digest(folder: Path) -> str:
    return _digest(folder / name for name in ALL_EXPORT_FILES if (folder / name).exists())


def _digest(files: Iterable[Path]) -> str:
    total = hashlib.sha256()
    for file in files:
        total.update(file.read_bytes())
    return total.hexdigest()[:DIGEST_LENGTH]
