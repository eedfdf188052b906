"""Digests that tell one function or object from another, and are equal in every process."""

from __future__ import annotations

import copyreg
import dis
import enum
import functools
import hashlib
import io
import json
import os
import random
import sys
import threading
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

DIGEST_LENGTH = 8
#: How far references are followed, and how many objects are read at most.
MAX_DEPTH, MAX_OBJECTS = 60, 500_000
MAX_CALL_DEPTH = 4
#: The names by which plain code reaches its process: files, variables and a global generator.
OUTSIDE_NAMES = frozenset(
    ("random", "open", "print", "input", "breakpoint", "globals", "eval", "exec", "setattr")
)
OUR_PACKAGES = ("envs", "evaluation", "harnesses", "training")
#: Only their type counts, since their state differs between processes.
HANDLES = (
    *(io.IOBase, type(threading.Lock()), type(threading.RLock())),
    *(random.Random, np.random.Generator, np.random.RandomState),
)
#: Class attributes that Python itself fills.
CLASS_INTERNALS = ("_abc_impl", "_is_protocol")


def name_of(code: Any) -> str:
    while isinstance(code, functools.partial):
        code = code.func
    return str(getattr(code, "__name__", type(code).__name__))


def digest(value: Any) -> str:
    """A short digest of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:DIGEST_LENGTH]


def fingerprint(value: Any) -> str:
    """A digest of a value's data and, for the user's own functions and classes, their code.

    It follows a function's defaults, its closure and the globals that it reads, and an object's
    attributes. Those may change as a run goes on, so take it before the value is used.
    """
    return _Walk().digest(value)


def whole_fingerprint(value: Any) -> str | None:
    """`fingerprint`, or None if some part cannot be read, such as a connection or a generator."""
    walk = _Walk()
    found = walk.digest(value)
    return found if walk.is_whole else None


def is_self_contained(value: Any, depth: int = MAX_CALL_DEPTH) -> bool:
    """Whether a copy of a function in another process would do just the same.

    It may read only constants, NumPy, `math` and other such functions, and write nothing outside.
    """
    if isinstance(value, (tuple, frozenset)):
        return all(is_self_contained(each, depth) for each in value)
    if isinstance(value, functools.partial):
        return is_self_contained((value.func, value.args, *value.keywords.values()), depth)
    if not isinstance(value, FunctionType):
        is_maths = isinstance(value, ModuleType) and value.__name__ in ("numpy", "math")
        return is_maths or isinstance(value, (str, int, float, np.number, np.ufunc, type(None)))
    code = value.__code__
    if not depth or _reaches_outside(code):
        return False
    try:
        cells = (cell.cell_contents for cell in value.__closure__ or ())
        read = [value.__globals__.get(name) for is_global, name, *_ in _reads(code) if is_global]
        defaults = (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        return is_self_contained((*cells, *read, *defaults), depth - 1)
    except ValueError:  # A variable has no value yet.
        return False


def _reaches_outside(code: CodeType) -> bool:
    for step in dis.get_instructions(code):
        is_shared = step.opname == "STORE_DEREF" and step.argval in code.co_freevars
        if is_shared or step.opname in ("STORE_GLOBAL", "STORE_ATTR", "IMPORT_NAME"):
            return True
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return not OUTSIDE_NAMES.isdisjoint(code.co_names) or any(map(_reaches_outside, inner))


class _Walk:
    """Digests a value from the digests of its parts, visiting each object once."""

    def __init__(self) -> None:
        self.is_whole = True
        #: By id. It holds the object too, so that no other can take its id.
        self._seen: dict[int, tuple[Any, str]] = {}

    def digest(self, value: Any, depth: int = MAX_DEPTH) -> str:
        if type(value) in (str, int, float, bool, bytes, type(None), type(...)):
            return _hashed(hex(value) if type(value) is int else ascii(value))
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        self._seen[id(value)] = value, "a cycle"
        parts = []
        try:
            if not depth or len(self._seen) > MAX_OBJECTS:
                raise RecursionError
            parts = [self.digest(part, depth - 1) for part in _parts(value)]
        except Exception:  # Whatever an object raises when it is asked for its state.
            self.is_whole = False
        ordered = sorted(parts) if isinstance(value, (Set, Mapping)) else parts
        self._seen[id(value)] = value, _hashed(type(value).__name__ + "".join(ordered))
        return self._seen[id(value)][1]


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[: 2 * DIGEST_LENGTH]


def _parts(value: Any) -> Iterator[Any]:
    """What decides a value's behaviour: never an address, a path of code or a line number."""
    if isinstance(value, enum.Enum):
        yield from (value.name, value.value)
    elif isinstance(value, (np.ndarray, np.generic)):
        data = value.tolist() if value.dtype.hasobject else hashlib.sha256(value.tobytes()).digest()
        yield from (str(value.dtype), value.shape, data)
    elif isinstance(value, (list, tuple, Set, Mapping)):
        yield from value.items() if isinstance(value, Mapping) else value
        if _is_the_users(type(value).__module__):
            yield from (type(value), getattr(value, "__dict__", None))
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
        yield from _class_parts(value)
    elif isinstance(value, ModuleType) or (callable(value) and hasattr(value, "__name__")):
        yield from (name_of(value), getattr(value, "__wrapped__", None))
        owner = getattr(value, "__self__", None)  # A built-in may be bound, as `table.get` is.
        if owner is not None and not isinstance(owner, (ModuleType, type)):
            yield owner
    elif hasattr(value, "_np_random"):  # A Gymnasium space or env makes this on first use.
        yield type(value)
        yield {name: each for name, each in vars(value).items() if "_np_random" not in name}
    elif hasattr(type(value), "__array__"):
        yield np.asarray(value)
    elif type(value).__name__ == "cached_property":  # Python 3.7 has no such class.
        yield value.func
    elif not isinstance(value, HANDLES) and not hasattr(value, "__get__"):
        # Pickle's protocol gives any object's state, or raises.
        reduce = copyreg.dispatch_table.get(type(value), lambda each: each.__reduce_ex__(4))
        for part in reduce(value):
            yield list(part) if isinstance(part, Iterator) else part


def _class_parts(kind: type) -> Iterator[Any]:
    yield kind.__name__
    if not _is_the_users(kind.__module__):
        yield kind.__module__.partition(".")[0]
        return
    yield kind.__bases__
    yield {
        name: each
        for name, each in vars(kind).items()
        if isinstance(each, FunctionType) or not (name[:2] == "__" or name in CLASS_INTERNALS)
    }


def _function_parts(function: FunctionType) -> Iterator[Any]:
    """A library's code is known by its name, so that an upgrade changes no digest."""
    variables = {}
    for index, name in enumerate(function.__code__.co_freevars):
        with suppress(ValueError):  # The variable has no value yet.
            variables[name] = (function.__closure__ or ())[index].cell_contents
    yield function.__name__
    if not _is_the_users(function.__module__):
        yield from (str(function.__module__).partition(".")[0], variables)
        return
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
    for is_global, name, *attributes in _reads(function.__code__):
        scope = function.__globals__ if is_global else variables
        if name in scope:
            yield _narrowed(scope[name], attributes)


def _reads(code: CodeType) -> list[list[Any]]:
    """[whether it is a global, its name, attribute, ...] for each outer variable that is read."""
    reads: list[list[Any]] = []
    latest: list[Any] = []
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_CLASSDEREF"):
            latest = ["DEREF" not in step.opname, step.argval]
            reads.append(latest)
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            latest.append(step.argval)
        elif step.opname != "EXTENDED_ARG":
            latest = []
    inner = (_reads(each) for each in code.co_consts if isinstance(each, CodeType))
    return reads + [read for each in inner for read in each]


def _narrowed(value: Any, attributes: list[str]) -> Any:
    """Where code reads `args.size`, only the size counts, so a script's other flags may change."""
    for name in attributes:
        is_library = isinstance(value, ModuleType) and not _is_the_users(value.__name__)
        if is_library or isinstance(value, type) or name not in getattr(value, "__dict__", ()):
            break
        value = vars(value)[name]
    return value


def _is_the_users(module: str | None) -> bool:
    """Whether a module is neither ours, nor the standard library's, nor an installed package's."""
    package = (module or "").partition(".")[0]
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    is_installed = "-packages" in file or file.startswith(str(Path(os.__file__).parent))
    return not (package in (*OUR_PACKAGES, *sys.builtin_module_names) or is_installed)
