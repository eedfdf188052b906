"""Settings as JSON, and what a resumed run may take from them. Code is never stored."""

from __future__ import annotations

import functools
import hashlib
import json
import math
import os
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from types import CodeType
from typing import Any

import numpy as np

from envs.agents.names import ZIP_AGENT
from envs.errors import SparringError
from envs.registry import code_options
from training.settings.schedules import Schedule
from training.settings.schema import SETTINGS, Settings

#: The key of the table that stands in for a Python object.
PYTHON = "python_object"
DIGEST_LENGTH = 8


def to_json(value: Any) -> Any:
    """`value` as JSON holds it. A function or other object leaves its name and a digest."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return {PYTHON: repr(value)}
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Schedule | os.PathLike):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): to_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(each) for each in value]
    if is_dataclass(value) and type(value).__module__.startswith(str(__package__)):
        return {each.name: to_json(getattr(value, each.name)) for each in fields(value)}
    return {PYTHON: name_of(value), "digest": digest(_traits(value))}


def name_of(code: Any) -> str:
    while isinstance(code, functools.partial):
        code = code.func
    return str(getattr(code, "__name__", type(code).__name__))


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:DIGEST_LENGTH]


def _traits(value: Any) -> Any:
    """What tells an edited function from the same one in a new process: never an address."""
    if isinstance(value, functools.partial):
        return [_traits(value.func), to_json(value.args), to_json(value.keywords)]
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, [_traits(each) for each in value.co_consts]]
    if isinstance(value, tuple):
        return [_traits(each) for each in value]
    if isinstance(value, str | int | float | None):
        return value
    if code := getattr(value, "__code__", None):
        return [_traits(code), _traits(value.__defaults__)]
    return name_of(value)


def holds_code(stored: Any) -> bool:
    if isinstance(stored, dict):
        return PYTHON in stored or any(map(holds_code, stored.values()))
    return isinstance(stored, list) and any(map(holds_code, stored))


def show(stored: Any) -> str:
    if isinstance(stored, dict) and PYTHON in stored:
        return f"<{stored[PYTHON]} {stored.get('digest', '')}>"
    return json.dumps(stored) if isinstance(stored, dict | list) else repr(stored).strip("'")


def store(settings: Settings) -> dict[str, Any]:
    return {
        name: to_json(getattr(settings, name))
        for name, about in SETTINGS.items()
        if about.on_resume != "each time"
    }


def inherit(stored: Mapping[str, Any], given: Mapping[str, Any], run: object) -> dict[str, Any]:
    """The stored settings that `given` leaves in force.

    The run may be a stranger's, so whatever would import or execute something must be given again.
    """
    kept = {
        name: value
        for name, value in stored.items()
        if name not in given and (name not in SETTINGS or SETTINGS[name].on_resume != "each time")
    }
    if "env_args" in given and isinstance(options := stored.get("env_args"), dict):
        kept["env_args"] = {key: options[key] for key in options if key not in given["env_args"]}
    runs_code = code_options(given.get("env", stored.get("env")))
    for name, value in _flatten(kept).items():
        starts = name.removeprefix("env_args.") in runs_code or (
            name == "curriculum" and _has_key(value, runs_code)
        )
        imports = name == "env" and ":" in str(value)
        unpickles = isinstance(value, str) and ZIP_AGENT.search(value)
        if holds_code(value) or imports or unpickles or starts:
            raise SparringError(
                f"{run} was trained with {name}={show(value)}, which is code, and code is never "
                f"run on a stored run's word. Pass {name} again."
            )
    return kept


def _has_key(stored: Any, keys: tuple[str, ...]) -> bool:
    """Text counts too, since it may be the path of a file that has them."""
    if isinstance(stored, dict):
        nested = (each for each in stored.values() if not isinstance(each, str))
        return any(key in stored for key in keys) or any(_has_key(each, keys) for each in nested)
    if isinstance(stored, list):
        return any(_has_key(each, keys) for each in stored if not isinstance(each, str))
    return isinstance(stored, str) and bool(keys)


def _flatten(stored: Mapping[str, Any]) -> dict[str, Any]:
    flat = dict(stored)
    if isinstance(flat.get("env_args"), dict):
        flat |= {f"env_args.{key}": value for key, value in flat.pop("env_args").items()}
    return flat


def changes(before: Mapping[str, Any], after: Mapping[str, Any], run: object) -> list[str]:
    """A line for each stored setting that differs. Raises if one is a setting that is fixed."""
    old, new = _flatten(before), _flatten(after)
    lines = []
    for name in new | old:
        if name in SETTINGS and name not in old:
            continue  # The run is older than this setting.
        was, now = old.get(name), new.get(name)
        if was == now:
            continue
        # Your own module is judged by its weights' shapes, since its code may be tidied.
        both_code = holds_code(was) and holds_code(now)
        if name in SETTINGS and SETTINGS[name].on_resume == "fixed" and not both_code:
            raise SparringError(
                f"{run} was trained with {name}={show(was)}, but this run asks for {show(now)}. "
                f"Use {show(was)}, or a new save_dir."
            )
        lines.append(f"{name}: {show(was)} -> {show(now)}")
    return lines
