"""CUDA graphs, which launch all the kernels of a step at once."""

from __future__ import annotations

import threading
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from envs.errors import one_line
from training.networks.kernels import as_graph

#: Libraries choose their kernels and allocate their workspaces in the first calls.
CALLS_BEFORE_CAPTURE = 3
#: Further shapes run eagerly. An env whose slots wait gives new ones without end.
MAX_GRAPHS = 8
#: Room for pairs grows to this many times what is needed, since it takes new graphs.
SPARE_ROOM = 1.125
#: Fewer pairs cost no less.
MIN_ROOM = 4096

Result = TypeVar("Result")
#: Runs a function's kernels again, on the same memory.
Replay = Callable[[], object]


class _Turns:
    """While one thread captures, no other may capture or replay, which advances torch's generator.

    Replays do not wait for each other, since one blocks while its lane's queue is full.
    """

    def __init__(self) -> None:
        self._changed, self._replays = threading.Condition(), 0

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._replays)
            yield

    @contextmanager
    def shared(self) -> Iterator[None]:
        with self._changed:
            self._replays += 1
        try:
            yield
        finally:
            with self._changed:
                self._replays -= 1
                self._changed.notify_all()


_turns = _Turns()


def has_graphs(device: torch.device) -> bool:
    return device.type == "cuda"


def capture(function: Callable[[], Result], pool: Any) -> tuple[Replay, Result, Any]:
    """Records the kernels that `function` launches, and runs none. Also returns its memory pool."""
    graph = torch.cuda.CUDAGraph()
    # On the stream that will replay it, since graphs of one stream share cuBLAS's workspace.
    stream = torch.cuda.current_stream()
    torch.cuda.current_blas_handle()  # Each thread has its own, which a capture cannot make.
    try:
        with torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
            result = function()
    except RuntimeError:
        # Torch's generator refuses all use until a capture ends well.
        with torch.cuda.graph(torch.cuda.CUDAGraph(), None, stream, "thread_local"):
            torch.zeros(1, device=stream.device)
        raise
    return graph.replay, result, graph.pool()


class _Graph(NamedTuple):
    inputs: list[Tensor]
    replay: Replay
    result: Any


class Graphs:
    """The graphs of one lane. Unless `enabled`, or once a capture fails, every call is eager."""

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled
        self._graphs: dict[Hashable, _Graph] = {}
        self._calls: Counter[Hashable] = Counter()
        self._pool: Any = None
        self._room = 0

    def __len__(self) -> int:
        return len(self._graphs)

    def make_room(self, needed: int) -> bool:
        """Later calls give a SparseNetwork at least this many pairs. False if they did already."""
        if needed <= self._room:
            return False
        with _turns.alone():
            self._room, self._pool = max(int(needed * SPARE_ROOM), MIN_ROOM), None
            self._graphs.clear()
            self._calls.clear()
        return True

    def run(self, function: Callable[..., Result], constants: Hashable, *inputs: Any) -> Result:
        """`function(*inputs)`, for tensors and dicts and dataclasses of them.

        A graph holds Python's numbers and tensors' addresses as they were at its capture. So
        `constants` must tell apart all that `function` depends on besides `inputs`. The result
        lasts until the next call.
        """
        if not self.enabled:
            return function(*inputs)
        tensors = _tensors_in(inputs)
        key = constants, *((each.shape, each.dtype) for each in tensors)
        if key not in self._graphs:
            with _turns.alone(), as_graph(self._room):
                if not self._capture_if_due(key, function, inputs):
                    return function(*inputs)
        graph = self._graphs[key]
        with _turns.shared():
            for own, given in zip(graph.inputs, tensors, strict=True):
                own.copy_(given)
            graph.replay()
        return graph.result

    def _capture_if_due(self, key: Hashable, function: Callable[..., Any], inputs: Any) -> bool:
        if len(self._graphs) == MAX_GRAPHS:
            return False
        self._calls[key] += 1
        if self._calls[key] <= CALLS_BEFORE_CAPTURE:
            return False
        own = _mapped(Tensor.clone, inputs)
        try:
            replay, result, self._pool = capture(lambda: function(*own), self._pool)
        except RuntimeError as error:
            self.enabled = False
            warn_dropped("A CUDA graph", error)
            return False
        self._graphs[key] = _Graph(_tensors_in(own), replay, result)
        return True


def _mapped(function: Callable[[Tensor], Any], value: Any) -> Any:
    if isinstance(value, Tensor):
        return function(value)
    if isinstance(value, tuple):
        return tuple(_mapped(function, each) for each in value)
    if isinstance(value, dict):
        return {name: _mapped(function, each) for name, each in value.items()}
    return type(value)(**_mapped(function, vars(value)))


def _tensors_in(value: Any) -> list[Tensor]:
    found: list[Tensor] = []
    _mapped(found.append, value)
    return found


def warn_dropped(name: str, error: Exception) -> None:
    warnings.warn(f"{name} failed, so training goes on without it: {one_line(error)}", stacklevel=2)
