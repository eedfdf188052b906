"""A user's env as bytes: to copy it, and to tell whether two are in the same state.

`copy.deepcopy` will not do. An `EzPickle` env comes back newly built, a closure still points at the
original, and a copied random generator foretells the true game's chance.
"""

from __future__ import annotations

import copyreg
import hashlib
import io
import logging
import pickle
import random
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import EzPickle

from envs.batch import Batch

Generator = np.random.Generator | np.random.RandomState | random.Random
DIGEST_BYTES = 16
#: Python's own objects take about this many times the bytes of their pickle.
OBJECT_FACTOR = 6
#: They cannot be copied, but hold nothing of a game.
HANDLES = (io.TextIOBase, threading.Thread, type(threading.Lock()), type(threading.RLock()))
#: No move changes these, so copies share them.
CONSTANT = (type, ModuleType, CodeType, np.dtype, np.ufunc, EnvSpec, logging.Logger)
#: Wrappers that only check or record, by package and name. Copies leave them out, which makes a
#: step of PettingZoo's classics much faster.
BOOKKEEPING = {
    "gymnasium": (
        *("OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics", "RecordVideo"),
        *("RenderCollection", "HumanRendering"),
    ),
    "pettingzoo": ("OrderEnforcingWrapper", "AssertOutOfBoundsWrapper", "TerminateIllegalWrapper"),
    "stable_baselines3": ("Monitor",),
}
#: The table of transitions in Gymnasium's toy text envs, which is most of their size.
TOY_TEXT, TRANSITIONS = "gymnasium.envs.toy_text.", "P"


def package_of(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def is_bookkeeping(kind: type) -> bool:
    return kind.__name__ in BOOKKEEPING.get(package_of(kind), ())


def layers(env: Any) -> list[Any]:
    """The env and all that it wraps, down to `unwrapped`."""
    found, base = [env], env.unwrapped
    while found[-1] is not base:
        own = vars(found[-1])
        inner = own.get("env", own.get("aec_env"))
        is_env = hasattr(type(inner), "unwrapped") and all(inner is not each for each in found)
        found.append(inner if is_env else base)
    return found


def generator_state(generator: Generator) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def new_generator(like: Generator, seed: int) -> Generator:
    if isinstance(like, np.random.Generator):
        return np.random.Generator(type(like.bit_generator)(seed))
    return type(like)(seed % 2**32)


def set_generator(generator: Generator, state: Any) -> Generator:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, random.Random):
        generator.setstate(state)
    else:
        generator.set_state(state)
    return generator


@dataclass(slots=True)
class Pickled:
    """An object at one moment. Its bytes are only ever made and read by our own processes."""

    data: bytes
    #: What the bytes refer to by number: the objects that copies share, and the generators.
    table: list[Any]
    #: By place in the table.
    generator_states: dict[int, Any]

    @classmethod
    def of(cls, value: object, shares_spaces: bool) -> Pickled:
        """Raises whatever pickle does for a part that cannot be copied."""
        saver = _Saver(file := io.BytesIO(), 5)
        saver.table, saver.generator_states, saver.shares_spaces = [], {}, shares_spaces
        saver.dump(value)
        return cls(file.getvalue(), saver.table, saver.generator_states)

    def load(self, seed: int | None = None) -> Any:
        """A copy. With a seed, each of its generators starts a new stream."""
        table = self.table.copy()
        for count, (at, state) in enumerate(self.generator_states.items()):
            table[at] = new_generator(table[at], (seed or 0) + count)
            if seed is None:
                set_generator(table[at], state)
        loader = _Loader(io.BytesIO(self.data))
        loader.table = table
        return loader.load()


class Description:
    """Reads an object's state but for its generators, even where it cannot be copied.

    Attributes:
        digest: Equal for equal states, in any process.
        generators: Those that it holds.
        opaque: The types of its parts whose state cannot be read.
        size: About how many bytes a copy of it takes.
    """

    def __init__(self, value: object, ignored: Collection[str], shares_spaces: bool) -> None:
        """`ignored` names attributes of envs that do not count."""
        reader = _Reader(file := io.BytesIO(), 5)
        reader.ignored, reader.shares_spaces = ignored, shares_spaces
        reader.generators, reader.opaque, reader.visited, reader.array_bytes = [], [], {}, 0
        # Without it, the bytes would depend on which equal strings happen to be one object.
        reader.fast = True
        try:
            reader.dump(value)
        except (ValueError, RecursionError):
            reader.opaque.append("a list or dict that holds itself")
        self.digest = hashlib.blake2b(file.getbuffer(), digest_size=DIGEST_BYTES).digest()
        self.generators, self.opaque = reader.generators, reader.opaque
        self.size = reader.array_bytes + OBJECT_FACTOR * (file.tell() - reader.array_bytes)


def _from_table(index: int) -> Any:
    """Stands for the lookup in a `Pickled.table`."""


def _itself(value: Any) -> Any:
    return value


def _set_fields(holder: object, fields: dict[str, Any]) -> None:
    vars(holder).update(fields)


def _contents(cell: CellType) -> tuple[Any, ...]:
    try:
        return (cell.cell_contents,)
    except ValueError:  # Its variable has not been set.
        return ()


def _set_cell(cell: CellType, contents: tuple[Any]) -> None:
    (cell.cell_contents,) = contents


def _new_cell() -> CellType:
    return CellType()


def _with_cells(function: FunctionType, cells: tuple[CellType, ...]) -> FunctionType:
    name, defaults = function.__name__, function.__defaults__
    twin = FunctionType(function.__code__, function.__globals__, name, defaults, cells)
    twin.__kwdefaults__, twin.__dict__ = function.__kwdefaults__, function.__dict__
    return twin


@dataclass(slots=True)
class _Shared:
    value: Any


class _Loader(pickle.Unpickler):
    table: list[Any]

    def find_class(self, module: str, name: str) -> Any:
        is_ours = name == _from_table.__name__
        return self.table.__getitem__ if is_ours else super().find_class(module, name)


class _Walker(pickle.Pickler):
    """Pickle walks the built-in types itself, and asks a method of this about each other object."""

    shares_spaces: bool

    def reducer_override(self, obj: Any) -> Any:
        return getattr(self, _method_for(type(obj)))(obj)  # type: ignore[arg-type]

    constant: Callable[[Any], Any]
    other: Callable[[Any], Any]

    def space(self, space: gym.Space) -> Any:
        return self.constant(space) if self.shares_spaces else self.other(space)

    def builtin(self, function: BuiltinFunctionType) -> Any:
        is_method = not isinstance(function.__self__, ModuleType | None)
        return NotImplemented if is_method else self.constant(function)


@lru_cache(maxsize=1024)
def _method_for(kind: type) -> str:
    exact = {np.ndarray: "array", FunctionType: "function", BuiltinFunctionType: "builtin"}
    if method := (exact | {CellType: "cell", _Shared: "shared"}).get(kind):
        return method
    if issubclass(kind, CONSTANT) or kind is random.SystemRandom or package_of(kind) == "pygame":
        return "constant"
    if is_bookkeeping(kind):
        return "wrapper"
    by_base = (Generator, "generator"), (gym.Space, "space"), (Batch, "batch")
    if method := next((name for base, name in by_base if issubclass(kind, base)), None):
        return method
    return "env" if issubclass(kind, EzPickle) or hasattr(kind, "unwrapped") else "other"


@lru_cache(maxsize=1024)
def _pickles_itself(kind: Any) -> bool:
    if kind.__reduce_ex__ is not object.__reduce_ex__ or kind.__reduce__ is not object.__reduce__:
        return True
    is_plain = kind.__getstate__ in (object.__getstate__, EzPickle.__getstate__)
    return not is_plain and package_of(kind) != "pettingzoo"


def _fields(env: Any) -> dict[str, Any]:
    own = vars(env)
    if TRANSITIONS in own and type(env).__module__.startswith(TOY_TEXT):
        return own | {TRANSITIONS: _Shared(own[TRANSITIONS])}
    return own


class _Saver(_Walker):
    table: list[Any]
    generator_states: dict[int, Any]

    def constant(self, value: Any) -> Any:
        self.table.append(value)
        return _from_table, (len(self.table) - 1,)

    def shared(self, shared: _Shared) -> Any:
        return self.constant(shared.value)

    def wrapper(self, wrapper: Any) -> Any:
        return _itself, (wrapper.env,)

    def generator(self, generator: Generator) -> Any:
        self.generator_states[len(self.table)] = generator_state(generator)
        return self.constant(generator)

    def batch(self, batch: Batch) -> Any:
        """Copies share this one until their view takes its own: see `View.detach`."""
        return self.constant(batch.copy())

    def array(self, array: np.ndarray) -> Any:
        if array.dtype.hasobject or not array.size:
            return NotImplemented
        return np.ndarray, (array.shape, array.dtype, bytearray(array.tobytes()))

    def function(self, function: FunctionType) -> Any:
        if function is _from_table:
            return NotImplemented
        if function.__closure__ is None:
            return self.constant(function)
        return _with_cells, (_Shared(function), function.__closure__)

    def cell(self, cell: CellType) -> Any:
        return _new_cell, (), _contents(cell) or None, None, None, _set_cell

    def env(self, env: Any) -> Any:
        if _pickles_itself(type(env)):  # type: ignore[arg-type]
            return NotImplemented
        return copyreg.__newobj__, (type(env),), _fields(env), None, None, _set_fields  # type: ignore[attr-defined]

    def other(self, value: Any) -> Any:
        return NotImplemented


class _Reader(_Walker):
    """Its bytes are never loaded, so each object becomes a tuple of whatever tells it apart."""

    ignored: Collection[str]
    generators: list[Generator]
    opaque: list[str]
    array_bytes: int
    #: By id. It keeps them alive, so that no id is used twice.
    visited: dict[int, tuple[int, Any]]

    def constant(self, value: Any) -> Any:
        if value is tuple:
            return NotImplemented
        is_named = isinstance(value, type | BuiltinFunctionType | np.ufunc | ModuleType)
        return tuple, (value.__name__ if is_named else type(value).__name__,)

    def shared(self, shared: _Shared) -> Any:
        return tuple, ()

    def wrapper(self, wrapper: Any) -> Any:
        """As its env, so that a copy without it has the same digest."""
        return self.reducer_override(wrapper.env)

    def generator(self, generator: Generator) -> Any:
        if not self._again(generator):
            self.generators.append(generator)
        return tuple, ()

    def batch(self, batch: Batch) -> Any:
        self.opaque.append("one of Sparring's envs")
        return tuple, ()

    def array(self, array: np.ndarray) -> Any:
        self.array_bytes += 0 if array.dtype.hasobject else array.nbytes
        return tuple, (array.shape, array.tolist() if array.dtype.hasobject else array.tobytes())

    def function(self, function: FunctionType) -> Any:
        place = function.__qualname__, function.__code__.co_firstlineno
        # A function that the env makes can keep state in its default arguments too.
        own = (function.__defaults__, function.__kwdefaults__) if "<" in place[0] else ()
        return self._again(function) or (tuple, (place, function.__closure__, *own))

    def cell(self, cell: CellType) -> Any:
        return tuple, _contents(cell)

    def env(self, env: Any) -> Any:
        named = sorted(_fields(env).items())
        fields = {name: own for name, own in named if name not in self.ignored}
        # A set's order differs between processes.
        fields |= {name: sorted(map(repr, own)) for name, own in fields.items() if type(own) is set}
        return self._again(env) or (tuple, (fields,))

    def other(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return tuple, (value.tobytes(),)
        if again := self._again(value):
            return again
        if isinstance(value, HANDLES):
            return tuple, ()
        try:
            parts = value.__reduce_ex__(4)
        except Exception:
            parts = (None, getattr(value, "__dict__", None))
            if not parts[1]:
                self.opaque.append(f"a {type(value).__name__}")
        if isinstance(parts, str):
            return tuple, (parts,)
        return tuple, (parts[1:3], *(list(items or ()) for items in parts[3:5]))

    def _again(self, value: object) -> Any:
        """What stands for an object that has been read already, or else None."""
        if known := self.visited.get(id(value)):
            return tuple, (known[0],)
        self.visited[id(value)] = len(self.visited), value
        return None
