"""Which run a call means when it gives no `save_dir`. This module loads no torch.

The same experiment carries on, and any other gets a folder of its own: `runs/slay-combat-v2`, then
`runs/slay-combat-v2-2`. Where that cannot be told, it counts as another, since a new run loses
nothing and a wrong one would mislead.
"""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import random
import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import msgspec
import numpy as np
from gymnasium.envs.registration import load_env_creator

from envs.adapters.batch import PythonBatch
from envs.adapters.vector import VectorBatch
from envs.agents.bots import RANDOM
from envs.agents.export_files import ALL_EXPORT_FILES, load_best
from envs.agents.loading import as_agent
from envs.agents.names import program_files
from envs.agents.places import locate
from envs.fingerprints import digest, fingerprint, whole_fingerprint
from envs.options import is_withheld
from envs.registry import is_native
from envs.seeds import SeedRange, draw_seeds
from envs.sources import open_all_seats
from envs.stored import Damaged
from envs.structs import read
from evaluation.arena import Arena
from evaluation.cluster.archive import strings_in
from evaluation.runs import SEED, numbered_folders
from training.runs import checkpoints
from training.runs.folder import RunFolder
from training.settings.layers import stage_options
from training.settings.schema import Settings
from training.settings.stored import differences, store

#: The stored settings that make an experiment. Any other may change as a run goes on.
EXPERIMENT = (
    "env",
    "env_args",
    "curriculum",
    "opponent",
    "preset",
    "seed",
    "memory",
    "frame_stack",
)
#: What a run has that is older than those settings.
WITHOUT_MEMORY = {"memory": None, "frame_stack": 1}
#: Random games are compared after each of these counts of steps, while they take under this long.
STEPS_PLAYED, MAX_PLAY_SECONDS = (16, 64, 256), 0.5
#: An env with an unseeded generator may repeat once by chance, but seldom this often.
MAX_REPEATS = 5
DIGEST_LENGTH = 16
PYTHON = sys.implementation.cache_tag

#: By the name of what was digested.
Digests = dict[str, str]
#: Training may change what an env's code reads, such as a counter. By the digest of the code as a
#: Learner in this process left it, this has the code as that Learner found it.
_code_before_use: dict[str, Digests] = {}


class Identity(msgspec.Struct, frozen=True):
    """What a run's settings cannot say about it."""

    #: Of the code and objects in each setting.
    code: Digests
    #: Of the models that the settings name, and of what the env does when it is played.
    inputs: Digests
    #: Of `init_from`, and of the weights that it names.
    start: Digests
    #: False if `code` leaves out a part that cannot be read, such as a connection.
    is_whole: bool
    #: Another version of Python gives the same code other digests.
    python: str

    def changed(self, other: Identity) -> list[str]:
        """The names in `code` and `inputs` that are known to differ."""
        if self.python != other.python:
            return []
        return differing(self.code | self.inputs, other.code | other.inputs)

    def is_surely(self, other: Identity) -> bool:
        is_known = self.is_whole and other.is_whole and self.python == other.python
        return is_known and not (self.changed(other) or differing(self.start, other.start))

    def carrying_on(self, before: Identity | None) -> Identity:
        """As a resumed run stores it."""
        if before is None:
            return self
        still_true = {} if self.changed(before) or self.python != before.python else before.inputs
        return msgspec.structs.replace(self, inputs=still_true | self.inputs, start=before.start)


def differing(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """A digest that only one side has is not known to differ."""
    return [name for name in before if before[name] != now.get(name, before[name])]


def identify(settings: Settings, play: bool, earlier: Identity | None = None) -> Identity:
    """Call it before the env is made. If the code is as `earlier`, the env is not played again."""
    code, is_whole = _code_digests(settings)
    code = _code_before_use.get(digest(code), code)
    inputs = file_digests([getattr(settings, name) for name in (*EXPERIMENT, "eval_opponent")])
    if earlier and earlier.code == code:
        inputs = earlier.inputs | inputs
    elif play:
        inputs |= play_digests(settings.env, stage_options(settings, 0))
    start = {"init_from": digest(settings.init_from)} | file_digests(settings.init_from)
    return Identity(code, inputs, start, is_whole, PYTHON)


def note_use(settings: Settings, identity: Identity) -> None:
    """Keeps what using the env has just changed from making the next call another experiment."""
    _code_before_use[digest(_code_digests(settings)[0])] = identity.code


def file_digests(settings: Any) -> Digests:
    """Of each model or agent file that is named in `settings`, at any depth."""
    digests = {}
    for written in filter(None, strings_in(settings)):
        # Most text names no model, and one that cannot be read is refused where it is loaded.
        with contextlib.suppress(OSError, ValueError):
            path = locate(written)
            if path.is_file() and path.suffix.lower() == ".zip":
                digests[written] = _digest(path.read_bytes())
            elif export := load_best(path, _export_digest):
                digests[written] = export
            for name, files in program_files(written):
                if files:
                    digests[name] = _digest(b"".join(file.read_bytes() for file in files))
    return digests


def play_digests(env: Any, options: Mapping[str, Any]) -> Digests:
    """Show what a user's env imports or reads from files. What does not repeat is left out."""
    if is_native(env):
        return {}
    deadline, digests = time.monotonic() + 2 * MAX_PLAY_SECONDS, _play(env, options)
    for _ in range(MAX_REPEATS):
        again = _play(env, options)
        digests = {name: digests[name] for name in digests if digests[name] == again.get(name)}
        if time.monotonic() > deadline:
            break
    return digests


def default_folders(
    base: Path, readings: Sequence[Settings], identity: Identity, inside: str = ""
) -> Iterator[Path]:
    """The folders that hold this experiment, the closest in its settings first, then a free one.

    `readings` are what the call means today, and what it meant to a release. `inside` is the
    run's place within each folder.
    """
    found = []
    for path in base.parent.glob(f"{base.name}*"):
        if re.fullmatch(r"(-[0-9]+)?", path.name.removeprefix(base.name)) and path.is_dir():
            compared = (_differences(RunFolder(path / inside), each, identity) for each in readings)
            if counts := [len(names) for names in compared if names is not None]:
                found.append((min(counts), len(path.name), path / inside))
    yield from (path for *_, path in sorted(found))
    for number in itertools.count(1):
        path = base if number == 1 else Path(f"{base}-{number}")
        runs = [RunFolder(each) for each in (path, *numbered_folders(path, SEED))]
        if not any(each.kept_steps() or each.is_locked() for each in runs):
            yield path / inside
            return


class _Manifest(msgspec.Struct):
    version: int
    settings: dict[str, Any]
    identity: Identity | None = None


def _differences(folder: RunFolder, settings: Settings, identity: Identity) -> set[str] | None:
    """The settings in which its run differs. None if that is another experiment, or no run."""
    kept = folder.kept_steps()
    for steps in reversed(kept):
        manifest = folder.checkpoints / str(steps) / checkpoints.MANIFEST
        with contextlib.suppress(Damaged):
            run = read(manifest, checkpoints.FORMAT, _Manifest)
            now = store(settings, run.version)
            found = differences(now | WITHOUT_MEMORY | run.settings, now, digests=not run.identity)
            names = {name.partition(".")[0] for name in found}
            is_same = run.identity is None or run.identity.is_surely(identity)
            return names if is_same and names.isdisjoint(EXPERIMENT) else None
    return set() if kept else None  # Opening it says that every checkpoint is damaged.


def _code_digests(settings: Settings) -> tuple[Digests, bool]:
    """And whether all of the code could be read."""
    stored = store(settings)
    # From the stored forms, since those keep a secret from being guessed.
    names = [name for name in (*EXPERIMENT, "eval_opponent") if is_withheld(stored[name])]
    code = {name: digest(stored[name]) for name in names if name != "env_args"}
    for name, value in settings.env_args.items():
        if is_withheld(option := stored["env_args"][name]):
            code[f"env_args.{name}"] = digest([option, fingerprint(_random_state(value))])
    others = {
        "the registered env": _registration(settings.env),
        "architecture": _network_code(settings.architecture),
    }
    is_whole = whole_fingerprint([others, [getattr(settings, name) for name in names]]) is not None
    return code | {name: fingerprint(value) for name, value in others.items()}, is_whole


def _random_state(option: Any) -> Any:
    """A fingerprint skips generators, but one that is given as an option stands for a seed."""
    if isinstance(option, np.random.Generator):
        return option.bit_generator.state
    if isinstance(option, np.random.RandomState):
        return option.get_state()
    return option.getstate() if type(option) is random.Random else None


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


def _play(env: Any, options: Mapping[str, Any]) -> Digests:
    seen, start = hashlib.sha256(), time.monotonic()
    with _seeded_globals(), open_all_seats(env, 1, options) as batch:
        assert isinstance(batch, PythonBatch | VectorBatch)
        built, out = batch.first_env.unwrapped, batch.buffers
        registered = _registration(getattr(getattr(built, "spec", None), "id", None))
        digests = {"the env's class": fingerprint([type(built), registered])}
        arena = Arena(batch, [as_agent(RANDOM, batch, env, greedy=True)] * batch.spec.seats)
        seeds = draw_seeds(SeedRange.TRAINING, 0, STEPS_PLAYED[-1])
        for steps, _ in zip(range(1, STEPS_PLAYED[-1] + 1), arena.play(seeds), strict=False):
            for array in (*out.observations.values(), out.masks, out.rewards, out.ended):
                seen.update(array.tobytes())
            if steps in STEPS_PLAYED:
                digests[f"the env's first {steps} steps"] = seen.hexdigest()[:DIGEST_LENGTH]
            if steps >= STEPS_PLAYED[0] and time.monotonic() - start > MAX_PLAY_SECONDS:
                break
    return digests


@contextlib.contextmanager
def _seeded_globals() -> Iterator[None]:
    """Many envs draw from Python's or NumPy's global generator, and ignore their seed."""
    python, numpy = random.getstate(), np.random.get_state()
    random.seed(0)
    np.random.seed(0)
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


def _export_digest(folder: Path) -> str:
    files = (folder / name for name in ALL_EXPORT_FILES)
    return _digest(b"".join(file.read_bytes() for file in files if file.exists()))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:DIGEST_LENGTH]
