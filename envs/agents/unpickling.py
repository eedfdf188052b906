"""Reads the pickles of an SB3 `.zip` without running them.

The unpickler is given only inert stand-ins, which record what the pickle asked for. The real
objects are then built from those records, and only arrays, spaces and known layers can be.
"""

from __future__ import annotations

import importlib
import io
import pickle
import re
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import nn

from envs import grid
from envs.spec import Spec

#: The modules whose layers and policies a pickle may name: torch's, SB3's and our own.
LAYER_MODULES = re.compile(
    r"(torch\.nn\.modules|training\.networks|training\.games)\.[a-z]\w*|training\.ppo\.policy"
    r"|stable_baselines3\.(common\.torch_layers|\w+\.policies)"
    r"|sb3_contrib\.common\.maskable\.policies"
)
#: Classes that are nothing but their attributes.
PLAIN_CLASSES = {
    f"{kind.__module__}.{kind.__name__}": kind
    for kind in (
        *(spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary),
        *(spaces.Dict, spaces.Tuple, Spec, grid.Grid, grid.Block, grid.Pieces),
    )
}
#: Keys whose values playing does not need.
UNUSED = ("_np_random", "optimizer_class", "optimizer_kwargs")


class NotAllowed(Exception):
    """Its message is the name that the pickle asked for."""


class _Record:
    """A call, or an object with its state and items."""

    name = ""
    args: tuple[Any, ...]
    state: Any
    items: dict[Any, Any]

    def __new__(cls, *args: Any, **_: Any) -> _Record:
        record = super().__new__(cls)
        record.args, record.state, record.items = args, None, {}
        return record

    def __call__(self, *args: Any) -> _Record:
        return self

    def extend(self, items: Any) -> None:
        """For a list's subclass or a deque, neither of which is built."""

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items[key] = value


class _Recorder(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Callable[..., Any]:
        module = module.replace("numpy.core.", "numpy._core.")
        record = type("Record", (_Record,), {"name": f"{module}.{name}"})
        if module.startswith("cloudpickle") and name.startswith("_make_skeleton_"):
            # It makes a class that the pickle defines, and only a class can have instances.
            return lambda *_: record
        return record


def _dtype(code: str) -> np.dtype:
    if np.dtype(code).kind not in "biuf":
        raise NotAllowed(f"an array of {code!r:.20}")
    return np.dtype(code)


def _array(data: bytes, dtype: np.dtype, shape: Any = -1, order: Any = "C") -> np.ndarray:
    return np.frombuffer(data, _dtype(dtype.str)).reshape(shape, order=order)


#: By the name that a pickle calls: what is called in its place.
CALLS: dict[str, Callable[..., Any]] = {
    "builtins.slice": slice,
    "numpy.dtype": lambda code, *_: _dtype(code),
    "numpy._core.multiarray.scalar": lambda dtype, data: _array(data, dtype)[0],
    "numpy._core.numeric._frombuffer": _array,
    "torch.storage._load_from_bytes": lambda data: load_tensors(data),
    "torch._utils._rebuild_tensor_v2": lambda storage, offset, shape, strides, *_: (
        torch.empty(0, dtype=storage.dtype).set_(storage).as_strided(shape, strides, offset)
    ),
    "torch._utils._rebuild_parameter": lambda tensor, *_: nn.Parameter(tensor, False),
}


def load_tensors(data: bytes) -> Any:
    return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)


def load_safely(data: bytes) -> Any:
    built: dict[int, Any] = {}

    def build(value: Any) -> Any:
        if id(value) not in built:
            built[id(value)] = _build(value, build)
        return built[id(value)]

    return build(_Recorder(io.BytesIO(data)).load())


def _build(value: Any, build: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {build(key): None if key in UNUSED else build(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set):
        return type(value)(map(build, value))
    if isinstance(value, type) and issubclass(value, _Record):
        return _layer_class(value.name)
    if not isinstance(value, _Record):
        return value
    if value.name == "collections.OrderedDict":
        return OrderedDict(build(value.items))
    if value.name == "numpy._core.multiarray._reconstruct":
        _, shape, dtype, is_fortran, data = build(value.state)
        return _array(data, dtype, shape, "F" if is_fortran else "C")
    if value.name in CALLS:
        return CALLS[value.name](*build(value.args))
    made: Any = object.__new__(PLAIN_CLASSES.get(value.name) or _layer_class(value.name))
    if value.name.startswith("training."):  # Our own layers bring an older state up to date.
        made.__setstate__(build(value.state))
    else:
        vars(made).update(build(value.state))
    return made


def _layer_class(name: str) -> type[nn.Module]:
    module, _, attribute = name.rpartition(".")
    if LAYER_MODULES.fullmatch(module):
        found = vars(importlib.import_module(module)).get(attribute)
        if isinstance(found, type) and issubclass(found, nn.Module):
            return found
    is_inlined = module.startswith("cloudpickle")
    raise NotAllowed("a class or a function of its own" if is_inlined else repr(name[:100]))
