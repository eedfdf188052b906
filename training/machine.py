"""This machine: its cores and memory, and the settings that autotuning found for it."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import psutil
from platformdirs import user_config_path

from envs import structs
from envs.errors import SparringError
from envs.stored import Damaged, Format
from training.runs.atomic import write_json
from training.settings.schema import Settings, read_settings

FORMAT = Format("sparring-autotune", 1)
CONFIG_VARIABLE = "SPARRING_CONFIG_DIR"
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


class Tunings(msgspec.Struct):
    #: Settings, by env, preset and device.
    tuned: dict[str, dict[str, Any]]


def _allowed_cores() -> list[int]:
    cores = list(range(psutil.cpu_count() or 1))
    with contextlib.suppress(AttributeError):  # macOS has no affinity.
        cores = psutil.Process().cpu_affinity() or cores
    return cores


def idle_seconds() -> float:
    """A count that rises by one a second for each idle core that this process may use."""
    allowed = set(_allowed_cores())
    return sum(each.idle for n, each in enumerate(psutil.cpu_times(percpu=True)) if n in allowed)


def usable_cores() -> int:
    """The cores that this process may use, which in a container are fewer than the machine's."""
    quotas = _cgroup_limits("cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    return min([len(_allowed_cores()), *(math.ceil(quota / period) for quota, period in quotas)])


@functools.cache
def usable_memory() -> int:
    limits = _cgroup_limits("memory", ["memory.max"], ["memory.limit_in_bytes"])
    return min([psutil.virtual_memory().total, *(limit for (limit,) in limits)])


def _cgroup_limits(controller: str, version_2: list[str], version_1: list[str]) -> list[list[int]]:
    """The numbers in these files, for each group that limits this process: its own or one above."""
    limits = []
    for line in OWN_CGROUPS.read_text("utf-8").splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        root, names = (CGROUPS / controller, version_1) if controllers else (CGROUPS, version_2)
        for group in (own := Path(path.lstrip("/")), *own.parents):
            with contextlib.suppress(OSError, ValueError):  # No limit is written as max, or -1.
                words = b" ".join((root / group / name).read_bytes() for name in names).split()
                limits.append([int(word) for word in words])
    return [numbers for numbers in limits if min(numbers) > 0]


def peak_memory() -> int:
    """The most bytes that this process has held."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def tuned_file() -> Path:
    folder = os.environ.get(CONFIG_VARIABLE) or user_config_path("sparring", appauthor=False)
    return Path(folder) / "autotune.json"


def load_tuned(settings: Settings) -> dict[str, Any]:
    """What `save_tuned` stored for this env, preset and device."""
    if _env_name(settings.env) is None or not (table := _read_tuned()):
        return {}
    return read_settings(table.get(_key(settings), {}), tuned_file())


def check_tunable(settings: Settings) -> None:
    """Raises if tuned settings could not be saved. Call it before the search."""
    if _env_name(settings.env) is None:
        raise SparringError(
            "Tuned settings are saved under the env's name, and this one has none. Give --env "
            "as my_game:build, where build is a class or a function made with def."
        )
    _read_tuned()


def save_tuned(settings: Settings, values: Mapping[str, Any]) -> None:
    table = _read_tuned() | {_key(settings): dict(values)}
    write_json(tuned_file(), {**FORMAT.stamp, "tuned": table})


def _key(settings: Settings) -> str:
    from training.ppo.device import resolve_device

    device = resolve_device(settings.device)
    return f"{_env_name(settings.env)} {settings.preset or 'default'} {device}"


def _env_name(env: Any) -> str | None:
    """As `--env` names it, or None for a function of the script itself or a local one."""
    if isinstance(env, str):
        return env
    module = sys.modules.get(getattr(env, "__module__", ""))
    names = [name for name, each in vars(module).items() if each is env] if module else []
    return f"{env.__module__}:{names[0]}" if names and env.__module__ != "__main__" else None


def _read_tuned() -> dict[str, Any]:
    path = tuned_file()
    if not path.exists():
        return {}
    try:
        return structs.read(path, FORMAT, Tunings).tuned
    except Damaged as fault:
        raise SparringError(f"{fault}. Delete it, and run --autotune again.") from None
