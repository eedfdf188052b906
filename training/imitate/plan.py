"""What a launch of `clone` will do, checked before anything is written. Loads no torch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from envs.errors import SparringError
from envs.paths import expand_home
from envs.registry import check_version
from envs.stored import Damaged, Format
from training.console import Console
from training.imitate.settings import CloneSettings, CloneShares
from training.imitate.shards import Collection
from training.initial import Initial, find_initial
from training.runs import atomic, checkpoints
from training.runs.folder import Checkpoint
from training.runs.locking import check_free
from training.settings.commands import read_keywords
from training.settings.layers import env_name, game_of, merge, read_given, resolve, save_dir_for
from training.settings.schema import Settings, about_each, read_settings
from training.settings.stored import changes, inherit, show, store, to_json

FORMAT = Format("sparring-clone", 1)
MANIFEST, LATEST = "clone.json", "latest"
DEFAULT_EPOCHS = 4
LENGTHS = ("epochs", "duration")
SHARED = tuple(about_each(CloneShares))


@dataclass(frozen=True)
class ClonePlan:
    #: The env, the network and the device, as a training run would have them.
    settings: Settings
    own: CloneSettings
    folder: Path
    resumed: Checkpoint | None
    initial: Initial | None

    def write(self) -> None:
        demos = [str(expand_home(path).resolve()) for path in self.own.demos]
        own = to_json(vars(self.own)) | {"demos": demos}
        record = {**FORMAT.stamp, "run": _stored(self.settings), "clone": own}
        atomic.write_json(self.folder / MANIFEST, record)


def make_clone_plan(config: str | Path | None, keywords: Mapping[str, Any]) -> ClonePlan:
    shared, own = read_keywords([CloneShares, CloneSettings], keywords)
    # A training run's file says where that run goes and what it starts from, which is this clone.
    from_file = read_given(config, {})
    taken = (set(SHARED) - {"save_dir", "init_from"}) & from_file.keys()
    given = merge({name: from_file[name] for name in taken}, shared)
    console = Console(given.get("verbose", Settings.verbose))
    folder = save_dir_for(given) if given.get("save_dir") else _default_folder(given, own)
    check_free(folder, MANIFEST, "--save-dir")
    given["save_dir"] = str(folder)

    resumed, initial, before = _find_latest(folder), None, None
    if resumed:
        before, own_before = _read_manifest(folder)
        was, now = before.get("env"), given.get("env", before.get("env"))
        if game_of(was) != game_of(now):
            raise SparringError(
                f"{folder} is a clone for {show(was)}, but this asks for {env_name(now)}, which "
                "has another network. Use a new save_dir."
            )
        if any(name in own for name in LENGTHS):
            own = dict.fromkeys(LENGTHS) | own
        own = own_before | own
    else:
        given = merge(env_of_demonstrations(own.get("demos", ()), given), given)
        if given.get("init_from"):
            initial = find_initial(given, console.warn)
            given = initial.with_its_network(given)
    settings = resolve(given, before)
    for line in changes(before, _stored(settings), folder) if before else ():
        console.say(f"Changed {line}")
    cloning = CloneSettings(**read_keywords([CloneSettings], vars(CloneSettings()) | own)[0])
    if not (cloning.epochs or cloning.duration):
        cloning = replace(cloning, epochs=DEFAULT_EPOCHS)
    return ClonePlan(settings, cloning, folder, resumed, initial)


def _stored(settings: Settings) -> dict[str, Any]:
    return {name: value for name, value in store(settings).items() if name in SHARED}


def env_of_demonstrations(demos: Sequence[str], given: Mapping[str, Any]) -> dict[str, Any]:
    """The env and options of the first folder of demonstrations, where `given` leaves them."""
    if not demos:
        raise SparringError("clone needs demonstrations. Give their folder, as --demos DIR.")
    first = Collection(demos[0])
    collected = first.read()["settings"]
    for folder in demos:
        made_on = Collection(folder).read()["settings"].get("env")
        check_version(str(folder), made_on, given.get("env", collected.get("env")))
    if isinstance(given.get("env"), str) and given["env"] != collected.get("env"):
        return {}
    stored = {name: collected.get(name) for name in ("env", "env_args")}
    return read_settings(inherit(stored, given, first.path), first.manifest)


def _default_folder(given: Mapping[str, Any], own: Mapping[str, Any]) -> Path:
    run = save_dir_for(merge(env_of_demonstrations(own.get("demos", ()), given), given))
    return run.with_name(f"{run.name}-clone")


def _find_latest(folder: Path) -> Checkpoint | None:
    latest = atomic.standing(folder / LATEST)
    try:
        found = Checkpoint(latest, checkpoints.verify(latest)) if latest.exists() else None
    except Damaged as fault:
        raise SparringError(
            f"{fault}, so this clone cannot carry on. Start a new --save-dir with --init-from "
            f"{folder}."
        ) from None
    return found and found.holding(checkpoints.MODEL_RECORD)


def _read_manifest(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    try:
        record = FORMAT.read(folder / MANIFEST)
        if not all(isinstance(record.get(part), dict) for part in ("run", "clone")):
            raise Damaged(f"{folder / MANIFEST} has no settings")
    except Damaged as fault:
        raise SparringError(
            f"{fault}. Restore it, or start a new --save-dir with --init-from {folder}."
        ) from None
    return record["run"], record["clone"]
