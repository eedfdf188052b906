"""Settings as JSON, and what a resumed run may take from them. Code and secrets stay out."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from envs.agents.names import has_program
from envs.errors import SparringError
from envs.fingerprints import digest, name_of
from envs.options import TAG, ZIP_AGENT, decode, encode, encode_options, is_withheld, show
from envs.registry import code_options
from training.settings.curriculum import Curriculum
from training.settings.schedules import Schedule
from training.settings.schema import SETTINGS, Settings

VERSION = 2
#: The settings that may name an agent file. Playing one runs its code.
AGENT_SETTINGS = ("opponent", "eval_opponent", "agent", "explorer")
PER_LAUNCH = {name for name, each in SETTINGS.items() if each.on_resume == "each time"}
FIXED = {name for name, each in SETTINGS.items() if each.on_resume == "fixed"}


def store(settings: Settings, version: int = VERSION) -> dict[str, Any]:
    names = (name for name in SETTINGS if name not in PER_LAUNCH)
    return {name: to_json(getattr(settings, name), version) for name in names}


def to_json(value: Any, version: int = VERSION) -> Any:
    """A setting, or a table or list of settings, as a file of that `version` holds it."""
    value = _without_our_types(value)
    if version == 1:
        return _encode_v1(value)
    is_table = type(value) is dict and all(type(key) is str for key in value)
    return encode_options(value) if is_table else encode(value)


def _without_our_types(value: Any, depth: int = 3) -> Any:
    """Schedules as text and curricula as tables. `depth` reaches those in a sweep's `vary`."""
    if isinstance(value, Schedule):
        return str(value)
    if isinstance(value, Curriculum):
        return vars(value) | {"stages": [vars(stage) for stage in value.stages]}
    if depth and type(value) is dict:
        return {key: _without_our_types(each, depth - 1) for key, each in value.items()}
    if depth and type(value) is list:
        return [_without_our_types(each, depth - 1) for each in value]
    return value


def inherit(stored: Mapping[str, Any], given: Mapping[str, Any], run: object) -> dict[str, Any]:
    """The stored settings that `given` does not replace, decoded.

    A stored run is not trusted, so whatever would import or execute something must be given again.
    """
    kept = {name: stored[name] for name in stored if name not in given and name not in PER_LAUNCH}
    if "env_args" in given and isinstance(options := stored.get("env_args"), dict):
        kept["env_args"] = {key: options[key] for key in options if key not in given["env_args"]}
    for name, value in _flatten(kept).items():
        if is_withheld(value):
            raise _give_again(run, name, value)
    # Decode before looking for code, which a tagged table could otherwise hide.
    kept = {name: decode(value, run) for name, value in kept.items()}
    options = code_options(given.get("env", kept.get("env")))
    for name, value in _flatten(kept).items():
        if (name == "env" and ":" in str(value)) or _runs_code(name, value, options):
            raise _give_again(run, name, encode(value, name))
    return kept


def _give_again(run: object, name: str, stored: Any) -> SparringError:
    why = "is an object, holds a secret or can run code" if is_withheld(stored) else "can run code"
    return SparringError(
        f"{run} was trained with {name}={show(stored, name)}, which {why}, so it is never taken "
        f"from a stored file. Pass {name} again."
    )


def _own_name(key: str) -> str:
    """Without the prefix that a sweep gives an option, as in `env_args.command`."""
    return key.rpartition(".")[2].replace("-", "_")


def _runs_code(key: str, value: Any, options: tuple[str, ...]) -> bool:
    """Whether it has one of `options`, a zip or an agent file at any depth, as in a stage."""
    if _own_name(key) in options or ZIP_AGENT.search(key):
        return True
    if isinstance(value, dict):
        return any(_runs_code(str(inner), each, options) for inner, each in value.items())
    if isinstance(value, list | tuple | set | frozenset):
        return any(_runs_code(key, each, options) for each in value)
    if not isinstance(value, str | Path):
        return False
    text, name = str(value), _own_name(key)
    # A run stores a curriculum's stages, never its path: the file there could hold any option.
    is_name = isinstance(value, str) and text.replace("-", "_").isidentifier()
    is_program = name in AGENT_SETTINGS and has_program(text)
    return (name == "curriculum" and not is_name) or is_program or bool(ZIP_AGENT.search(text))


def _flatten(stored: Mapping[str, Any]) -> dict[str, Any]:
    flat = dict(stored)
    if isinstance(flat.get("env_args"), dict):
        flat |= {f"env_args.{key}": value for key, value in flat.pop("env_args").items()}
    return flat


def comparable(stored: Any, digests: tuple[str, ...] = ("digest", "slow_digest")) -> Any:
    """Stored settings without the digests of what they withhold. Logs may hold this form."""
    if isinstance(stored, list):
        return [comparable(each, digests) for each in stored]
    if not isinstance(stored, dict):
        return stored
    kept = (key for key in stored if not (TAG in stored and key in digests))
    return {key: comparable(stored[key], digests) for key in kept}


def differences(
    before: Mapping[str, Any], now: Mapping[str, Any], digests: bool = True
) -> dict[str, tuple[Any, Any]]:
    """(was, is) for each stored setting or `env_args.NAME` that differs. A missing one is None.

    The digests of code and objects change as those are used, so `digests=False` ignores them.
    """
    ignored = () if digests else ("digest",)
    old, new = (_flatten(comparable(dict(each), ignored)) for each in (before, now))
    pairs = {name: (old.get(name), new.get(name)) for name in new | old}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def changes(
    before: Mapping[str, Any], after: Mapping[str, Any], run: object, digests: bool = True
) -> list[str]:
    """A line for each stored setting that differs. Raises if one of them is fixed."""
    lines = []
    for name, (was, now) in differences(before, after, digests).items():
        if name in SETTINGS and name not in before:
            continue  # The run is older than this setting.
        # A user's own module is checked by its weights' shapes, so its code may be edited.
        if name in FIXED and not (is_withheld(was) and is_withheld(now)):
            raise SparringError(
                f"{run} was trained with {name}={show(was)}, but this run asks for {show(now)}. "
                f"Use {show(was)}, or a new save_dir."
            )
        lines.append(f"{name}: {show(was, name)} -> {show(now, name)}")
    return lines


def _encode_v1(value: Any, name: str = "") -> Any:
    """The nearest JSON, for comparing with a version 1 file. It keeps most secrets."""
    if _own_name(name) == "env_vars":
        names = ", ".join(map(str, value)) if isinstance(value, Mapping) else "..."
        return {TAG: names, "digest": digest(_encode_v1(value))}
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return {TAG: repr(value)}
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, os.PathLike):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): _encode_v1(each, str(key)) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_encode_v1(each) for each in value]
    return {TAG: name_of(value), "digest": digest(_code_v1(value))}


def _code_v1(value: Any) -> Any:
    """In version 1, only a function's own code and defaults count."""
    if isinstance(value, partial):
        return [_code_v1(value.func), _encode_v1(value.args), _encode_v1(value.keywords)]
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, _code_v1(value.co_consts)]
    if isinstance(value, tuple):
        return [_code_v1(each) for each in value]
    if isinstance(value, str | int | float | None):
        return value
    code = getattr(value, "__code__", None)
    return [_code_v1(code), _code_v1(value.__defaults__)] if code else name_of(value)
