"""What users type about an env: its name, its KEY=VALUE options, and TOML files."""

from __future__ import annotations

import ast
import inspect
import os
import re
import tomllib
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator

from envs.agents.loading import env_of_export
from envs.agents.places import locate
from envs.errors import SparringError
from envs.importing import find_in, import_module_of
from envs.registry import GAMES, is_env_option, is_native
from envs.toml_text import parse_toml
from harnesses import kinds
from harnesses.kinds import BOOLEANS, expand_home, parse_count, parse_word

MAX_TOML_BYTES = 1 << 20
#: Words that mean True, False or None, unless the env declares that their option is text.
AMBIGUOUS_WORDS = ("yes", "no", "on", "off", "none")


def find_env(name: Any) -> Any:
    """The function that `module:function` names, or that copies a vector env. Else `name`."""
    if isinstance(name, gymnasium.vector.VectorEnv):
        from envs.adapters.vector import CopiesOf

        return CopiesOf(name)
    if not isinstance(name, str) or ":" not in name:
        return name
    module, function = import_module_of(name, "env", "my_module:build_env"), name.partition(":")[2]
    is_registered = any(function in (spec.id, spec.name) for spec in gymnasium.registry.values())
    if is_registered and not hasattr(module, function):
        return name  # Gymnasium's own `module:Env-v0`.
    found = getattr(module, function, None)
    is_vector = isinstance(found, gymnasium.vector.VectorEnv)
    return find_env(found) if is_vector else find_in(module, name, "env")


def parse_env_args(
    pairs: Iterable[str], flag: str = "--env-arg", env: Any = None
) -> dict[str, Any]:
    """Options from KEY=VALUE flags."""
    options = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals):
            raise SparringError(f"{flag} {pair!r} is not KEY=VALUE. Write it as ascension=5.")
        options[key] = parse_option(key, text, env)
    return options


def parse_option(key: str, text: str, env: Any = None) -> Any:
    """`env` says whether the option is text. If it is None, any of our own envs may say so."""
    if key == "max_decisions":
        return parse_count(text, key)
    value = parse_value(text)
    if isinstance(value, str):
        check_switch(key, value, env, is_quoted=value != text)
        return value
    games = list(GAMES.values()) if env is None else [GAMES[env]] if is_native(env) else []
    if any(key in game.text_options for game in games):
        return text
    if text.lower() not in AMBIGUOUS_WORDS or text == "None":
        return value
    if env is None and not is_env_option(key):
        raise SparringError(
            f"{key}={text} may be text or {value}, and none of our envs has that option. Check its "
            f"name, and add --env or write {key}={value}."
        )
    builders = [game.batch for game in games] or [_builder(env)]
    return text if any(_declared_type(each, key) is str for each in builders) else value


def check_switch(key: str, text: str, env: Any, is_quoted: bool = True) -> None:
    """Refuses text for a switch of a user's env, which would take any text as true.

    Quotes show that text is meant, unless it reads as a switch.
    """
    is_suspect = not is_quoted or text.lower() in BOOLEANS
    if is_suspect and not is_native(env) and _declared_type(_builder(env), key) is bool:
        raise SparringError(f"{key} is the text {text!r}. Make it true or false, with no quotes.")


def _builder(env: Any) -> Any:
    """The function or class that takes the options of a user's env, or None if it is unknown."""
    env = find_env(env)
    if not isinstance(env, str):
        return env
    spec = gymnasium.registry.get(env.rpartition(":")[2])
    creator = spec and spec.entry_point
    with suppress(ImportError, gymnasium.error.Error):  # Making the env will report it.
        return load_env_creator(creator) if isinstance(creator, str) else creator


def _declared_type(builder: Any, key: str) -> type | None:
    """str or bool, if an option's default or annotation says that it is one."""
    try:
        parameter = inspect.signature(builder).parameters[key]
    except (KeyError, TypeError, ValueError):
        return None
    annotation, default = str(parameter.annotation), parameter.default
    may_be_text, may_be_switch = re.search(r"\bstr\b|Literal\[", annotation), "bool" in annotation
    if isinstance(default, str) or (may_be_text and not may_be_switch):
        return str
    return bool if (may_be_switch or isinstance(default, bool)) and not may_be_text else None


def parse_value(text: str) -> Any:
    """As TOML or Python writes it (5, [0, 20], {hp=2}, (3, 0)), a word (no, none), or else text.

    Values with commas between them are a list, and quotes make anything text.
    """
    for read in (_toml_list, _python_list):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            items = read(text)
            return items[0] if len(items) == 1 and not text.endswith(",") else items
    # Digits that neither language reads, such as 007, are more likely a name than a number.
    return text if re.search(r"\d", text) else parse_word(text)


def _toml_list(text: str) -> list[Any]:
    return list(tomllib.loads(f"items = [{text}]")["items"])


def _python_list(text: str) -> list[Any]:
    with warnings.catch_warnings(action="ignore"):
        items = list(ast.literal_eval(f"[{text}]"))
    if any(item is ... or isinstance(item, complex) for item in items):
        raise ValueError(text)
    return items


def _options_from_flags(pairs: list[str], flag: str, others: Mapping[str, str]) -> dict[str, Any]:
    config = read_toml(others["config"]) if "config" in others else {}
    env = others.get("env", config.get("env"))
    return parse_env_args(pairs, flag, env or _env_of_model([*others.values(), *config.values()]))


def _env_of_model(values: Iterable[object]) -> str | None:
    """The env id of the first run or export among `values`, unless that id imports a module."""
    for path in (locate(each) for each in values if isinstance(each, str)):
        if (env := env_of_export(path)) and ":" not in env:
            return env
    return None


def _read_options(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise SparringError(f"{name} is not a table of names. Give options as {{ascension = 5}}.")
    return dict(value)


#: An id, or `module:function`, which a flag imports.
ENV = replace(kinds.text_or_code("ID"), from_flag=lambda text, name, others: find_env(text))
#: Values by name. The flag is repeated, once for each.
OPTIONS = kinds.Kind("KEY=VALUE", _read_options, repeats=True, from_flag=_options_from_flags)
ENV_OPTIONS = replace(OPTIONS, has_key=is_env_option)


def read_toml(path: str | Path) -> dict[str, Any]:
    """Reads a TOML file, whichever editor saved it."""
    if not isinstance(path, str | os.PathLike):
        raise SparringError(f"{path!r} is not a path. Pass the path of a TOML file.")
    try:
        with expand_home(path).open("rb") as file:
            data = file.read(MAX_TOML_BYTES + 1)
    except OSError as error:
        raise SparringError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > MAX_TOML_BYTES:
        raise SparringError(f"{path} is over 1 MB, too large for settings. Check the path.")
    return parse_toml(data, path)
