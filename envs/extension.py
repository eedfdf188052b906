"""The C++ module, for the modules that importing a package loads. That must load no game."""

import importlib
from functools import cache
from typing import Any


@cache
def engine() -> Any:
    return importlib.import_module("_sparring_native")
