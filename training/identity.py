"""Which run a call means when it gives no `save_dir`. This module loads no torch.

The same experiment carries on, and any other gets a folder of its own: `runs/slay-combat-v2`, then
`runs/slay-combat-v2-2`. Where that cannot be told, it counts as another, since a new run loses
nothing and a wrong one would mislead.
"""

from __future__ import annotations

import hashlib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import msgspec
from gymnasium.envs.registration import load_env_creator

from envs.agents.bots import RANDOM
from envs.agents.loading import as_agent
from envs.fingerprints import digest, fingerprint, whole_fingerprint
from envs.options import is_withheld
from envs.registry import is_native
from envs.seeds import SeedRange, draw_seeds
from envs.sources import open_batch
from envs.stored import Damaged
from envs.structs import read
from evaluation.arena import Arena
from training.runs import checkpoints
from training.runs.folder import RunFolder
from training.settings.layers import stage_options
from training.settings.schema import Settings
from training.settings.stored import comparable, store

#: The stored settings that make an experiment. Any other may change as a run goes on.
EXPERIMENT = ("env", "env_args", "curriculum", "opponent", "preset", "seed")
STEPS_PLAYED = 16


class Identity(msgspec.Struct, frozen=True):
    """What a run's settings cannot say about it."""

    #: A digest of the code and objects among them.
    code: str
    #: A digest of a short game, which shows what the env reads from files or the environment.
    #: None if it was not played, or does not repeat.
    play: str | None
    init_from: str | None
    #: False if `code` leaves out a part that cannot be read, such as a connection.
    is_whole: bool = True

    def differs_in_code(self, other: Identity) -> bool:
        pairs = ((self.code, other.code), (self.play, other.play))
        return any(ours and theirs and ours != theirs for ours, theirs in pairs)

    def is_surely(self, other: Identity) -> bool:
        is_known = self.is_whole and other.is_whole
        return is_known and self.init_from == other.init_from and not self.differs_in_code(other)

    def carrying_on(self, before: Identity | None) -> Identity:
        """As a resumed run stores it."""
        if before is None:
            return self
        play = self.play or (None if self.differs_in_code(before) else before.play)
        return msgspec.structs.replace(self, play=play, init_from=before.init_from)


class _Stored(msgspec.Struct):
    version: int
    settings: dict[str, Any]
    identity: Identity | None = None


def identify(settings: Settings, play: bool) -> Identity:
    """Call it before the env is first made, which may change the values that it reads."""
    stored = store(settings)
    names = [name for name in (*EXPERIMENT, "eval_opponent") if is_withheld(stored[name])]
    code = [_registration(settings.env), _network_code(settings.architecture)]
    is_whole = whole_fingerprint([code, [getattr(settings, name) for name in names]])
    # The stored forms, since those keep a secret from being guessed.
    options = {name: value for name, value in stored["env_args"].items() if is_withheld(value)}
    parts = [fingerprint(code), *(options if n == "env_args" else stored[n] for n in names)]
    games = {_play(settings) for _ in range(2)} if play and not is_native(settings.env) else set()
    return Identity(
        digest(parts),
        games.pop() if len(games) == 1 else None,
        settings.init_from,
        is_whole is not None,
    )


def default_folders(base: Path, settings: Settings, identity: Identity) -> Iterator[Path]:
    """The folders that hold this experiment, the closest in its settings first, then a free one."""
    found = []
    for path in base.parent.glob(f"{base.name}*"):
        if re.fullmatch(r"(-[0-9]+)?", path.name.removeprefix(base.name)) and path.is_dir():
            differing = _differences(RunFolder(path), settings, identity)
            found += [] if differing is None else [(len(differing), len(path.name), path)]
    yield from (path for *_, path in sorted(found))
    for number in itertools.count(1):
        folder = RunFolder(base if number == 1 else f"{base}-{number}")
        if not folder.kept_steps() and not folder.is_locked():
            yield folder.path
            return


def _differences(folder: RunFolder, settings: Settings, identity: Identity) -> set[str] | None:
    """The settings in which its run differs. None if that is another experiment, or no run."""
    kept = folder.kept_steps()
    for steps in reversed(kept):
        manifest = folder.checkpoints / str(steps) / checkpoints.MANIFEST
        try:
            run = read(manifest, checkpoints.FORMAT, _Stored)
        except Damaged:
            continue
        before, now = run.settings, store(settings, run.version)
        if run.identity:
            before, now = comparable(before), comparable(now)
        differing = {name for name in now if before.get(name, now[name]) != now[name]}
        is_same = run.identity is None or run.identity.is_surely(identity)
        return differing if is_same and differing.isdisjoint(EXPERIMENT) else None
    return set() if kept else None  # Opening it says that every checkpoint is damaged.


def _registration(env: Any) -> Any:
    """What another package's Gymnasium id stands for."""
    if not isinstance(env, str) or is_native(env) or not (spec := gym.registry.get(env)):
        return None
    entry = spec.entry_point
    creator = load_env_creator(entry) if isinstance(entry, str) else entry
    return [creator, spec.kwargs, spec.max_episode_steps]


def _network_code(architecture: Any) -> Any:
    """A module's first weights are random, so only its layers count."""
    if isinstance(architecture, str):
        return None
    is_module = hasattr(architecture, "state_dict") and not isinstance(architecture, type)
    return [type(architecture), repr(architecture)] if is_module else architecture


def _play(settings: Settings) -> str:
    seen = hashlib.sha256()
    with open_batch(settings.env, 1, options=stage_options(settings, 0)) as batch:
        arena, out = (
            Arena(batch, [as_agent(RANDOM, batch, settings.env, greedy=True)]),
            batch.buffers,
        )
        seeds = draw_seeds(SeedRange.TRAINING, 0, STEPS_PLAYED)
        for _ in itertools.islice(arena.play(seeds), STEPS_PLAYED):
            for array in (*out.observations.values(), out.masks, out.rewards, out.ended):
                seen.update(array.tobytes())
    return seen.hexdigest()[:16]
