"""What a launch of `clone` will do, checked before anything is written. Loads no torch."""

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
from envs.registry import check_version
from envs.stored import Damaged, Format
from evaluation.values import find_env
from harnesses.command import flags_of, read_keywords
from harnesses.kinds import expand_home
from training.console import Console
from training.games import training_of
from training.imitate.settings import CloneSettings, CloneShares
from training.imitate.shards import Collection
from training.initial import Initial, find_initial
from training.runs import atomic, checkpoints
from training.runs.checkpoints import ModelRecord, Spent
from training.runs.folder import Checkpoint
from training.runs.locking import check_free
from training.settings.layers import env_name, merge, read_given, resolve, save_dir_for
from training.settings.schema import Settings, read_settings
from training.settings.stored import changes, inherit, store, to_json

FORMAT = Format("sparring-clone", 2)
MANIFEST, LATEST = "clone.json", "latest"
DEFAULT_EPOCHS = 4
LENGTHS = ("epochs", "duration")
SHARED = tuple(flags_of(CloneShares))


class Manifest(msgspec.Struct):
    #: The settings that it shares with a training run, and its own.
    run: dict[str, Any]
    clone: dict[str, Any]
    #: The digest of each folder of demonstrations. Version 1 has neither this nor `init_from`.
    sources: list[str] | None = None
    init_from: str | None = None
    version: int = FORMAT.version


@dataclass(frozen=True)
class ClonePlan:
    #: The env, the network and the device, as a training run would have them.
    settings: Settings
    own: CloneSettings
    folder: Path
    initial: Initial | None = None
    resumed: Checkpoint | None = None
    before: Manifest | None = None

    @property
    def spent(self) -> Spent:
        return self.resumed.as_record(ModelRecord).progress if self.resumed else Spent(0, 0.0)

    def manifest(self, version: int = FORMAT.version) -> Manifest:
        run = {key: each for key, each in store(self.settings, version).items() if key in SHARED}
        demos = [str(expand_home(path).resolve()) for path in self.own.demos]
        own = to_json(vars(self.own) | {"demos": demos}, version)
        before = self.before
        start = before.init_from if before and before.version > 1 else self.settings.init_from
        return Manifest(run, own, _digests(self.own.demos), start, version)

    def write(self) -> None:
        record = FORMAT.stamp | msgspec.structs.asdict(self.manifest())
        atomic.write_json(self.folder / MANIFEST, record)

    def changes(self) -> list[str]:
        """A line for each setting, but the length, that is not as the resumed clone's."""
        if not (before := self.before):
            return []
        now = self.manifest(before.version)
        # Demonstrations are known by their digests, since a folder may be moved or refilled.
        unread = dict.fromkeys((*LENGTHS, "demos"))
        was, asked = (each.run | each.clone | unread for each in (before, now))
        lines = changes(was, asked, self.folder, digests=False)
        if before.sources not in (None, now.sources):
            lines.append(f"demos: other games than it began with, in {', '.join(self.own.demos)}")
        return lines


def make_clone_plan(config: str | Path | None, keywords: Mapping[str, Any]) -> ClonePlan:
    shared, own = read_keywords([CloneShares, CloneSettings], keywords)
    # A training run's file says where that run goes and what it starts from, which is this clone.
    from_file = read_given(config, {})
    taken = (set(SHARED) - {"save_dir", "init_from"}) & from_file.keys()
    given = merge({name: from_file[name] for name in taken}, shared)
    if "env" in given:
        given["env"] = find_env(given["env"])
    if given.get("save_dir"):
        return _resumed_plan(given, own) or _new_plan(given, own)

    # With no folder named, the same experiment carries on, and any other gets a folder of its own.
    new = _new_plan(given, own)
    for number in itertools.count(1):
        folder = Path(f"{new.folder}-clone" + f"-{number}" * (number > 1))
        check_free(folder, MANIFEST, "--save-dir")
        if not _find_latest(folder):
            return replace(new, settings=replace(new.settings, save_dir=str(folder)), folder=folder)
        if _is_same(new, _read_manifest(folder)):
            break
    return make_clone_plan(config, {**keywords, "save_dir": folder})


def env_of_demonstrations(demos: Sequence[str], given: Mapping[str, Any]) -> dict[str, Any]:
    """The env and options of the first folder of demonstrations, where `given` leaves them."""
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


def _new_plan(given: Mapping[str, Any], own: Mapping[str, Any]) -> ClonePlan:
    given, initial = merge(env_of_demonstrations(own.get("demos", ()), given), given), None
    if given.get("init_from"):
        initial = find_initial(given, Console().warn)
        given = initial.with_its_network(given)
    return ClonePlan(resolve(given), _own_settings(own), save_dir_for(given), initial)


def _resumed_plan(given: Mapping[str, Any], own: Mapping[str, Any]) -> ClonePlan | None:
    check_free(folder := save_dir_for(given), MANIFEST, "--save-dir")
    if not (latest := _find_latest(folder)):
        return None
    before = _read_manifest(folder)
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
    lengths = dict.fromkeys(LENGTHS) if any(name in own for name in LENGTHS) else {}
    settings = _own_settings({**before.clone, **lengths, **own})
    plan = ClonePlan(resolve(given, before.run), settings, folder, None, latest, before)
    plan.changes()  # It raises for a setting that is fixed.
    return plan


def _is_same(new: ClonePlan, before: Manifest) -> bool:
    if before.sources and before.init_from == new.settings.init_from:
        with contextlib.suppress(SparringError):
            return not replace(new, before=before).changes()
    return False


def _own_settings(given: Mapping[str, Any]) -> CloneSettings:
    own = CloneSettings(**read_keywords([CloneSettings], vars(CloneSettings()) | dict(given))[0])
    return own if own.epochs or own.duration else replace(own, epochs=DEFAULT_EPOCHS)


def _digests(demos: Sequence[str]) -> list[str]:
    return [Collection(path).digest() for path in demos]


def _find_latest(folder: Path) -> Checkpoint | None:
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
