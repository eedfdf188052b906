"""Settings as JSON, and what a resumed run may take from them. Code and secrets stay out."""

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
from envs.secret_options import SECRET_OPTIONS, names_in
from training.settings.schedules import Schedule
from training.settings.schema import SETTINGS, Settings

#: The key of the table that stands in for a Python object.
PYTHON = "python_object"
DIGEST_LENGTH = 8


def to_json(value: Any) -> Any:
    """`value` as JSON holds it. An object or a secret option leaves its name and a digest."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return {PYTHON: repr(value)}
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Schedule | os.PathLike):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): _entry(str(key), each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(each) for each in value]
    if is_dataclass(value) and type(value).__module__.startswith(str(__package__)):
        return {each.name: to_json(getattr(value, each.name)) for each in fields(value)}
    return {PYTHON: name_of(value), "digest": digest(_traits(value))}


def _entry(key: str, value: Any) -> Any:
    stored = to_json(value)
    if _own_name(key) not in SECRET_OPTIONS:
        return stored
    return {PYTHON: names_in(value), "digest": digest(stored)}


def _own_name(key: str) -> str:
    """Of a setting or an option, however a sweep spells it."""
    return key.rpartition(".")[2].replace("-", "_")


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
        imports = name == "env" and ":" in str(value)
        if holds_code(value) or imports or _picks_code(name, value, runs_code):
            raise SparringError(
                f"{run} was trained with {name}={show(value)}, which is code, and code is never "
                f"run on a stored run's word. Pass {name} again."
            )
    return kept


def _picks_code(key: str, stored: Any, options: tuple[str, ...]) -> bool:
    """Whether it has one of `options` or a zip at any depth, as in a stage or a sweep's vary."""
    if _own_name(key) in options or ZIP_AGENT.search(key):
        return True
    if isinstance(stored, dict):
        return any(_picks_code(inner, each, options) for inner, each in stored.items())
    if isinstance(stored, list):
        return any(_picks_code(key, each, options) for each in stored)
    if not isinstance(stored, str):
        return False
    # A run stores its stages, so text here can be the path of a file that has anything.
    is_file = _own_name(key) == "curriculum" and not stored.replace("-", "_").isidentifier()
    return is_file or bool(ZIP_AGENT.search(stored))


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
