"""The settings of `clone`, checked before anything is written. This module loads no torch."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from envs import structs
from envs.errors import SparringError
from envs.options import show
from envs.registry import DEFAULT_ENV, check_version
from envs.stored import Damaged, Format
from evaluation.values import find_env
from harnesses.command import flag, read_keywords
from harnesses.kinds import SECONDS, count, expand_home, number, optional, repeated, text
from training.console import Console
from training.games import training_of
from training.identity import file_digests
from training.imitate.shards import Collection
from training.initial import NETWORK_SETTINGS, Initial, find_initial
from training.runs import atomic, checkpoints
from training.runs.checkpoints import ModelRecord, Spent
from training.runs.folder import Checkpoint
from training.runs.locking import check_free
from training.settings.layers import env_name, merge, read_given, resolve, save_dir_for
from training.settings.own_env import look_at
from training.settings.schedules import Schedule, scheduled
from training.settings.schema import read_settings, some_settings
from training.settings.stored import changes, inherit, store, to_json

FORMAT = Format("sparring-clone", 2)
MANIFEST, LATEST = "clone.json", "latest"
DEFAULT_EPOCHS = 4
LENGTHS = ("epochs", "duration")
#: The settings of a training run that a clone takes too.
SHARED = (
    *("env", "env_args", "wraps", "preset", "seed", "save_dir", "init_from", *NETWORK_SETTINGS),
    *("gae_gamma", "standardize_returns", "max_grad_norm"),
    *("device", "threads", "precision", "compile", "verbose"),
)
CloneShares = some_settings("CloneShares", *SHARED)


@dataclass(frozen=True)
class CloneSettings:
    demos: tuple[str, ...] = flag(
        (), repeated(text("DIR")), "A folder of demonstrations. Repeat the flag for each."
    )
    epochs: float | None = flag(
        None,
        optional(number(above=True)),
        "Passes over the demonstrations, earlier launches included. With no length given, 4.",
    )
    duration: float | None = flag(
        None, optional(SECONDS), "The total training time, earlier launches included."
    )
    batch_size: int = flag(256, count(), "Decisions in one optimiser step.")
    memory_length: int = flag(
        64, count(), "With memory, the most decisions that a gradient flows back through."
    )
    lr: float | Schedule = flag(
        "0:3e-4,2%:3e-3,100%:1e-5", scheduled(number()), "The learning rate, or its schedule."
    )
    weight_decay: float = flag(0.01, number(), "AdamW's decay of the weight matrices.")
    value_weight: float = flag(0.25, number(), "The value loss's weight beside the policy's.")
    held_out: float = flag(
        0.05, number(0, 0.5, above=True), "The share of the games that are never trained on."
    )
    buffer_mb: int = flag(256, count(), "Megabytes of decisions that are shuffled at a time.")


class Manifest(msgspec.Struct):
    #: The settings that it shares with a training run, and its own.
    run: dict[str, Any]
    clone: dict[str, Any]
    #: The digest of each folder of demonstrations. Version 1 has none of these fields.
    sources: list[str] | None = None
    init_from: str | None = None
    #: The digest of that model, by its path.
    inputs: dict[str, str] = {}
    version: int = FORMAT.version


class ClonePlan:
    """A new clone, or with `resumed`, the rest of the one in the folder that `given` names."""

    def __init__(
        self, given: Mapping[str, Any], own: Mapping[str, Any], resumed: Checkpoint | None = None
    ) -> None:
        self.resumed = resumed
        self.spent = resumed.as_record(ModelRecord).progress if resumed else Spent(0, 0.0)
        self.initial: Initial | None = None
        if before := resumed and _read_manifest(save_dir_for(given)):
            _check_can_resume(save_dir_for(given), before, given)
            lengths = dict.fromkeys(LENGTHS) if any(name in own for name in LENGTHS) else {}
            own = {**before.clone, **lengths, **own}
        else:
            given = merge(env_of_demonstrations(own.get("demos", ()), given), given)
            env = given.get("env", DEFAULT_ENV)
            wraps = look_at(env, given["env_args"]).wraps
            if warm := training_of(wraps.env_id if wraps else env).warm_preset:
                given["preset"] = given.get("preset") or warm
            if given.get("init_from"):
                self.initial = find_initial(given, Console().warn)
                given = self.initial.with_its_network(given)
        #: The env, the network and the device, as a training run would have them.
        self.settings = resolve(given, before.run if before else None)
        self.own, self.folder = _own_settings(own), save_dir_for(given)
        start, inputs = self.settings.init_from, file_digests(self.settings.init_from)
        if before and before.version > 1:
            start, inputs = before.init_from, before.inputs
        sources = _digests(self.own.demos)
        self.manifest = Manifest(*self._stored(FORMAT.version), sources, start, inputs)
        self.changes = self.changes_from(before, compare_code=False) if before else []

    def write_manifest(self) -> None:
        record = FORMAT.stamp | msgspec.structs.asdict(self.manifest)
        atomic.write_json(self.folder / MANIFEST, record)

    def changes_from(self, before: Manifest, compare_code: bool) -> list[str]:
        """A line for each setting that differs, apart from the length. Raises for a fixed one."""
        run, own = self._stored(before.version)
        # Demonstrations are compared by their digests, since a folder may be moved or refilled.
        ignored = dict.fromkeys((*LENGTHS, "demos"))
        was, asked = before.run | before.clone | ignored, run | own | ignored
        lines = changes(was, asked, self.folder, digests=compare_code)
        if before.sources not in (None, self.manifest.sources):
            lines.append(f"demos: other games than it began with, in {', '.join(self.own.demos)}")
        return lines

    def _stored(self, version: int) -> tuple[dict[str, Any], dict[str, Any]]:
        run = {key: each for key, each in store(self.settings, version).items() if key in SHARED}
        demos = [str(expand_home(path).resolve()) for path in self.own.demos]
        return run, to_json(vars(self.own) | {"demos": demos}, version)


def make_clone_plan(config: str | Path | None, keywords: Mapping[str, Any]) -> ClonePlan:
    shared, own = read_keywords([CloneShares, CloneSettings], keywords)
    # The file is a PPO run's, so its save_dir and init_from are not meant for the clone.
    from_file = read_given(config, {})
    taken = (set(SHARED) - {"save_dir", "init_from"}) & from_file.keys()
    given = merge({name: from_file[name] for name in taken}, shared)
    if "env" in given:
        given["env"] = find_env(given["env"])
    given["save_dir"] = given.get("save_dir") or str(_default_folder(ClonePlan(given, own)))
    return ClonePlan(given, own, _find_latest(save_dir_for(given)))


def _default_folder(asked: ClonePlan) -> Path:
    """The folder that holds the same experiment, or else a new one."""
    folder, numbers = Path(f"{asked.folder}-clone"), itertools.count(2)
    while _find_latest(folder):
        before = _read_manifest(folder)
        ours = asked.manifest
        if before.sources and (before.init_from, before.inputs) == (ours.init_from, ours.inputs):
            with contextlib.suppress(SparringError):
                if not asked.changes_from(before, compare_code=True):
                    break
        folder = Path(f"{asked.folder}-clone-{next(numbers)}")
    return folder


def env_of_demonstrations(demos: Sequence[str], given: Mapping[str, Any]) -> dict[str, Any]:
    """The env and options of the first folder of demonstrations, unless `given` has others."""
    if not demos:
        raise SparringError("clone needs demonstrations. Give their folder, as --demos DIR.")
    first = Collection(demos[0])
    collected = first.read().settings
    for folder in demos:
        made_on = Collection(folder).read().settings.get("env")
        check_version(str(folder), made_on, given.get("env", collected.get("env")))
    if isinstance(given.get("env"), str) and given["env"] != collected.get("env"):
        return {}
    stored = {name: collected.get(name) for name in ("env", "env_args")}
    return read_settings(inherit(stored, given, first.path), first.manifest)


def _check_can_resume(folder: Path, before: Manifest, given: Mapping[str, Any]) -> None:
    was = before.run.get("env")
    if training_of(was) is not training_of(now := given.get("env", was)):
        raise SparringError(
            f"{folder} is a clone for {show(was)}, but this asks for {env_name(now)}, which has "
            "another network. Use a new save_dir."
        )
    if before.version > 1 and given.get("init_from") not in (None, before.init_from):
        raise SparringError(
            f"{folder} has weights of its own, so it cannot start from {given['init_from']}. Use "
            "a new save_dir, or leave out init_from."
        )


def _own_settings(given: Mapping[str, Any]) -> CloneSettings:
    own = CloneSettings(**read_keywords([CloneSettings], vars(CloneSettings()) | dict(given))[0])
    return own if own.epochs or own.duration else replace(own, epochs=DEFAULT_EPOCHS)


def _digests(demos: Sequence[str]) -> list[str]:
    return [Collection(path).digest() for path in demos]


def _find_latest(folder: Path) -> Checkpoint | None:
    check_free(folder, MANIFEST, "--save-dir")
    latest = atomic.standing(folder / LATEST)
    try:
        return Checkpoint(latest, checkpoints.verify(latest)) if latest.exists() else None
    except Damaged as fault:
        raise SparringError(
            f"{fault}, so this clone cannot carry on. Start a new --save-dir with --init-from "
            f"{folder}."
        ) from None


def _read_manifest(folder: Path) -> Manifest:
    try:
        manifest = structs.read(folder / MANIFEST, FORMAT, Manifest)
    except Damaged as fault:
        raise SparringError(
            f"{fault}. Restore it, or start a new --save-dir with --init-from {folder}."
        ) from None
    if manifest.version == 1:
        with contextlib.suppress(SparringError):  # The folders may have been moved.
            manifest.sources = _digests(_own_settings(manifest.clone).demos)
    return manifest
