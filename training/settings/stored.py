"""Settings as JSON, and what a resumed run may take from them. Code and secrets stay out."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from envs.agents.names import has_agent_file
from envs.errors import SparringError
from envs.options import (
    VERSION,
    ZIP_AGENT,
    decode,
    encode,
    encode_options,
    is_withheld,
    show,
)
from envs.registry import code_options
from training.settings.curriculum import Curriculum
from training.settings.schedules import Schedule
from training.settings.schema import SETTINGS, Settings

#: The settings that may name someone's agent file, whose code playing it runs.
AGENT_SETTINGS = ("opponent", "eval_opponent", "agent", "explorer")


def to_json(value: Any, version: int = VERSION) -> Any:
    """A setting, or a table or list of settings, as a file of that `version` holds it."""
    value = _without_our_types(value)
    return encode_options(value, version) if _is_table(value) else encode(value, version)


def _without_our_types(value: Any, depth: int = 3) -> Any:
    """Schedules and curricula as they are written. A sweep's lie the deepest, in `vary`."""
    if isinstance(value, Schedule):
        return str(value)
    if isinstance(value, Curriculum):
        return vars(value) | {"stages": [vars(stage) for stage in value.stages]}
    if depth and type(value) is dict:
        return {key: _without_our_types(each, depth - 1) for key, each in value.items()}
    if depth and type(value) is list:
        return [_without_our_types(each, depth - 1) for each in value]
    return value


def _is_table(value: Any) -> bool:
    return type(value) is dict and all(type(key) is str for key in value)


def store(settings: Settings, version: int = VERSION) -> dict[str, Any]:
    """Version 1 is only for comparing with a file of that version."""
    return {
        name: to_json(getattr(settings, name), version)
        for name, each in SETTINGS.items()
        if each.on_resume != "each time"
    }


def inherit(stored: Mapping[str, Any], given: Mapping[str, Any], run: object) -> dict[str, Any]:
    """The stored settings that `given` leaves in force.

    The run may be anyone's, so whatever would import or execute something must be given again.
    """
    kept = {
        name: value
        for name, value in stored.items()
        if name not in given and (name not in SETTINGS or SETTINGS[name].on_resume != "each time")
    }
    if "env_args" in given and isinstance(options := stored.get("env_args"), dict):
        kept["env_args"] = {key: options[key] for key in options if key not in given["env_args"]}
    for name, value in _flatten(kept).items():
        if is_withheld(value):
            raise _give_again(run, name, value)
    # Decoded first, since a tagged table could spell anything.
    kept = {name: decode(value, run) for name, value in kept.items()}
    runs_code = code_options(given.get("env", kept.get("env")))
    for name, value in _flatten(kept).items():
        if (name == "env" and ":" in str(value)) or _picks_code(name, value, runs_code):
            raise _give_again(run, name, encode(value, name=name))
    return kept


def _give_again(run: object, name: str, stored: Any) -> SparringError:
    why = "is code, a secret or an object" if is_withheld(stored) else "can run code"
    return SparringError(
        f"{run} was trained with {name}={show(stored, name)}, which {why}, so it is never taken "
        f"from a stored file. Pass {name} again."
    )


def _own_name(key: str) -> str:
    """Of a setting or an option, however a sweep spells it."""
    return key.rpartition(".")[2].replace("-", "_")


def _picks_code(key: str, value: Any, options: tuple[str, ...]) -> bool:
    """Whether it has one of `options`, a zip or an agent file at any depth, as in a stage."""
    if _own_name(key) in options or ZIP_AGENT.search(key):
        return True
    if isinstance(value, dict):
        return any(_picks_code(str(inner), each, options) for inner, each in value.items())
    if isinstance(value, list | tuple | set | frozenset):
        return any(_picks_code(key, each, options) for each in value)
    if not isinstance(value, str | Path):
        return False
    text, name = str(value), _own_name(key)
    # A run stores its stages, so text here can be the path of a file that has anything.
    is_name = isinstance(value, str) and text.replace("-", "_").isidentifier()
    is_program = name in AGENT_SETTINGS and has_agent_file(text)
    return (name == "curriculum" and not is_name) or is_program or bool(ZIP_AGENT.search(text))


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
        both_code = is_withheld(was) and is_withheld(now)
        if name in SETTINGS and SETTINGS[name].on_resume == "fixed" and not both_code:
            raise SparringError(
                f"{run} was trained with {name}={show(was)}, but this run asks for {show(now)}. "
                f"Use {show(was)}, or a new save_dir."
            )
        lines.append(f"{name}: {show(was, name)} -> {show(now, name)}")
    return lines
