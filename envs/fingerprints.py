"""Digests that tell one function or object from another, and are equal in every process."""

from __future__ import annotations

import enum
import functools
import hashlib
import json
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import fields, is_dataclass
from datetime import date, time, timedelta
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

DIGEST_LENGTH = 8
#: How far references are followed from the value itself.
MAX_DEPTH = 40
#: Code of these packages is known by its name, so that upgrading one changes no digest.
OUR_PACKAGES = ("envs", "evaluation", "harnesses", "training")
DATA = (str, Number, list, tuple, Mapping, Set, os.PathLike, np.ndarray, enum.Enum, FunctionType)


def name_of(code: Any) -> str:
    while isinstance(code, functools.partial):
        code = code.func
    return str(getattr(code, "__name__", type(code).__name__))


def digest(value: Any) -> str:
    """Of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:DIGEST_LENGTH]


def fingerprint(value: Any) -> str:
    """A digest of a value's data and, for the user's own functions and classes, their code.

    It follows a function's defaults, its closure and the globals that it reads, and an object's
    attributes. Those may change as a run goes on, so take it once, before the value is used.
    """
    return _Walk().digest(value, MAX_DEPTH)[: 2 * DIGEST_LENGTH]


class _Walk:
    def __init__(self) -> None:
        #: By id. It holds the object too, so that no other can take its id.
        self._seen: dict[int, tuple[Any, str]] = {}

    def digest(self, value: Any, depth: int) -> str:
        if type(value) in (str, float, bool, bytes, type(None)):
            return hashlib.sha256(ascii(value).encode()).hexdigest()
        if id(value) not in self._seen and depth:
            self._seen[id(value)] = value, "a cycle"
            hashed = hashlib.sha256(type(value).__name__.encode())
            if isinstance(value, (Set, Mapping)):
                members = value.items() if isinstance(value, Mapping) else value
                parts = sorted(self.digest(member, depth - 1) for member in members)
            else:
                parts = [self.digest(part, depth - 1) for part in _parts(value)]
            hashed.update("".join(parts).encode())
            self._seen[id(value)] = value, hashed.hexdigest()
        return self._seen[id(value)][1] if id(value) in self._seen else "too deep"


def _parts(value: Any) -> Iterator[Any]:
    """What decides a value's behaviour: never an address, a path of code or a line number."""
    if isinstance(value, enum.Enum):
        yield from (value.name, value.value)
    elif isinstance(value, int):
        yield hex(value)
    elif isinstance(value, (np.ndarray, np.generic)):
        data = value.tolist() if value.dtype.hasobject else hashlib.sha256(value.tobytes()).digest()
        yield from (str(value.dtype), value.shape, data)
    elif hasattr(type(value), "__array__"):
        with suppress(TypeError, ValueError, RuntimeError):  # Such as a tensor that is trained.
            yield np.asarray(value)
    elif isinstance(value, (str, bytes, Number, range, date, time, timedelta, os.PathLike)):
        yield str(value)
    elif isinstance(value, (list, tuple, deque)):
        yield from value
    elif isinstance(value, functools.partial):
        yield from (value.func, value.args, value.keywords)
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, (staticmethod, classmethod, property)):
        yield value.fget if isinstance(value, property) else value.__func__
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_names, value.co_consts)
    elif isinstance(value, FunctionType):
        yield from _function_parts(value)
    elif isinstance(value, type):
        yield value.__name__
        if _is_the_users(value.__module__):
            # Private names that are no functions are caches of Python's own, such as `_abc_impl`.
            own = vars(value).items()
            yield {k: v for k, v in own if not k.startswith("_") or isinstance(v, FunctionType)}
            yield value.__bases__
        else:
            yield value.__module__
    elif isinstance(value, ModuleType) or (callable(value) and hasattr(value, "__name__")):
        yield from (name_of(value), getattr(value, "__wrapped__", None))
    else:
        yield from (type(value), _attributes(value))


def _function_parts(function: FunctionType) -> Iterator[Any]:
    yield from (function.__name__, function.__defaults__, function.__kwdefaults__)
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            yield cell.cell_contents
    if not _is_the_users(function.__module__):
        yield function.__module__
        return
    yield function.__code__
    names = sorted(_names_read(function.__code__))
    for found in (function.__globals__[name] for name in names if name in function.__globals__):
        yield found
        if isinstance(found, ModuleType) and _is_the_users(found.__name__):
            yield {name: vars(found)[name] for name in names if name in vars(found)}


def _names_read(code: CodeType) -> set[str]:
    inner = (_names_read(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _attributes(value: Any) -> dict[str, Any]:
    """All of the user's own objects'. A library's also hold caches and handles, such as a logger's
    table of all loggers, so only their public data and functions count.
    """
    if is_dataclass(value):
        return {each.name: getattr(value, each.name, None) for each in fields(value)}
    names = [*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())]
    found = {name: getattr(value, name, None) for name in names}
    if _is_the_users(type(value).__module__):
        return found
    return {
        name: each
        for name, each in found.items()
        if name[0] != "_" and (isinstance(each, DATA) or _is_the_users(type(each).__module__))
    }


def _is_the_users(module: str | None) -> bool:
    """Whether a module is neither ours, nor the standard library's, nor an installed package's."""
    package = (module or "").partition(".")[0]
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    is_installed = "-packages" in file or file.startswith(str(Path(os.__file__).parent))
    return not (package in (*OUR_PACKAGES, *sys.builtin_module_names) or is_installed)


def fingerprint_v1(value: Any, encode: Callable[[Any], Any]) -> str:
    """As version 1 of the formats has it: only a function's own code and defaults count."""

    def traits(each: Any) -> Any:
        if isinstance(each, functools.partial):
            return [traits(each.func), encode(each.args), encode(each.keywords)]
        if isinstance(each, CodeType):
            return [each.co_code.hex(), each.co_names, [traits(one) for one in each.co_consts]]
        if isinstance(each, tuple):
            return [traits(one) for one in each]
        if each is None or isinstance(each, (str, int, float)):
            return each
        code = getattr(each, "__code__", None)
        return [traits(code), traits(each.__defaults__)] if code else name_of(each)

    return digest(traits(value))
