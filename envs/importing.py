"""Imports what a user names as `module:function`."""

from __future__ import annotations

import importlib
from functools import reduce
from types import ModuleType
from typing import Any

from envs.errors import SparringError, unknown


def import_module_of(name: str, kind: str, example: str) -> ModuleType:
    """`kind` is what an error calls the thing, and `example` is a name that is written well."""
    module = name.partition(":")[0]
    if not all(part.isidentifier() for part in module.split(".")) or module.endswith(".py"):
        raise SparringError(f"Cannot load the {kind} {name}. Write it as {example}.")
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise  # The module is there, and one of its own imports failed.
        raise SparringError(
            f"Cannot load the {kind} {name}: there is no module {error.name}. Run this in its "
            f"folder, and write it as {example}."
        ) from None


def find_in(module: ModuleType, name: str, kind: str) -> Any:
    function = name.partition(":")[2]
    try:
        return reduce(getattr, function.split("."), module)
    except AttributeError:
        known = [each for each, value in vars(module).items() if callable(value) and each[0] != "_"]
        cause = unknown("function", function, known)
        raise SparringError(f"Cannot load the {kind} {name}. {cause}") from None
