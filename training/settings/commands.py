"""The settings of a command that has some of its own, and shares others with a training run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import fields, make_dataclass
from typing import Any

from envs.errors import SparringError, unknown
from envs.registry import is_env_option
from training.settings.schema import CommandFlags, Settings, about_each


def some_settings(name: str, *names: str, of: type = Settings) -> Any:
    """A dataclass with just these fields, as `of` has them."""
    known = {each.name: each for each in fields(of)}
    chosen = [(each, known[each].type, copy(known[each])) for each in names]
    return make_dataclass(name, chosen, frozen=True)


ConfigFlag = some_settings("ConfigFlag", "config", of=CommandFlags)


def read_keywords(schemas: Sequence[type], given: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For each dataclass, the checked values of just those keywords that were given."""
    values: list[dict[str, Any]] = [{} for _ in schemas]
    homes = {
        spelling: (home, name, about.kind)
        for home, schema in zip(values, schemas, strict=True)
        for name, about in about_each(schema).items()
        for spelling in (name, *about.aliases)
    }
    for spelling, value in given.items():
        if (key := spelling.replace("-", "_")) not in homes:
            if "env_args" in homes and is_env_option(key):
                raise SparringError(f"{spelling} is an option of the env. Put it in env_args.")
            raise unknown("setting", spelling, homes)
        home, name, kind = homes[key]
        if name in home:
            raise SparringError(f"{name} is given twice, under two names. Give one.")
        home[name] = kind.read(value, spelling)
    return values
