"""Which runs `seeds` stands for, what each is given, and how they share the machine.

The folders are the whole record. Each holds an ordinary run, and an empty one has yet to begin.
"""

from __future__ import annotations

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from envs.errors import SparringError
from evaluation.runs import SEED, numbered_folders
from training.machine import usable_cores
from training.run import Run
from training.runs.folder import RunFolder
from training.settings.layers import save_dir_for
from training.settings.schema import SETTINGS, Settings
from training.settings.stored import PER_LAUNCH
from training.shards.plan import affordable_workers, count_shards, is_on_cpu


class Sharing(NamedTuple):
    #: How many seeds train at once, and the `threads` of each.
    width: int
    threads: int | None


def has_seeds(given: Mapping[str, Any]) -> bool:
    """Whether it asks for seeds, or names a folder of them."""
    if given.get("seeds") or not given.get("save_dir"):
        return bool(given.get("seeds"))
    folder = save_dir_for(given)
    return bool(numbered_folders(folder, SEED)) and not RunFolder(folder).holds_run()


def seeds_in(folder: Path) -> list[int]:
    return [int(each.name.removeprefix(SEED)) for each in numbered_folders(folder, SEED)]


def chosen_seeds(folder: Path, given: Mapping[str, Any]) -> list[int]:
    """Those that are asked for, or else all that the folder has."""
    if RunFolder(folder).holds_run():
        raise SparringError(
            f"{folder} holds one run, and not a folder for each seed. Use a new save_dir, or move "
            f"that run into {folder / SEED}N, where N is its seed."
        )
    kept = seeds_in(folder)
    if not given.get("seeds") and "seed" not in given:
        return kept
    first = given.get("seed", kept[0] if kept else Settings.seed)
    return list(range(first, first + (given.get("seeds") or 1)))


def leading_seed(folder: Path, chosen: list[int]) -> int:
    """The seed whose stored settings all the others follow: the first that has a checkpoint."""
    seeds = (*chosen, *seeds_in(folder))
    return next((n for n in seeds if RunFolder(folder / f"{SEED}{n}").kept_steps()), chosen[0])


def given_to(seed: int, folder: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    own = {**given, "seeds": None, "seed": seed, "save_dir": str(folder / f"{SEED}{seed}")}
    if hasattr(network := own.get("architecture"), "state_dict"):  # A module trains in place.
        own["architecture"] = copy.deepcopy(network)
    return own


def following(leader: Run, given: Mapping[str, Any]) -> dict[str, Any]:
    """All that makes the leader's experiment, so that a seed which is added later repeats it."""
    settings = leader.settings
    names = (name for name, each in SETTINGS.items() if each.only in (None, settings.algorithm))
    stored = {name: getattr(settings, name) for name in names if name not in PER_LAUNCH}
    stored |= {"architecture": given["architecture"]} if "architecture" in given else {}
    return {**given, **stored}


def share_cores(settings: Settings, count: int, may_leave: bool) -> Sharing:
    """Seeds side by side lose nothing to waiting, as the shards of one run do.

    Results depend on `threads`, so that follows from the settings, the cores and `count` alone.
    """
    cores = settings.threads or usable_cores()
    width = min(count, cores // max(settings.workers, 1))
    if width < 2 or not may_leave or settings.cluster or not is_on_cpu(settings):
        return Sharing(1, settings.threads)
    threads = min(cores // width, count_shards(settings, "cpu"))
    return Sharing(max(min(width, affordable_workers() // threads), 1), threads)
