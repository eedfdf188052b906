"""CUDA graphs, which launch all the kernels of a step at once."""

from __future__ import annotations

import threading
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from envs.errors import one_line

#: Libraries choose their kernels and allocate their workspaces in the first calls.
CALLS_BEFORE_CAPTURE = 3
#: Each graph keeps its own temporaries, so further shapes run eagerly.
MAX_GRAPHS = 8

Function = Callable[..., Sequence[Tensor]]
#: Runs a function's kernels again, on the same memory.
Replay = Callable[[], object]

#: A capture is spoiled by another thread's capture, or by its eager draw of random numbers.
_one_at_a_time = threading.Lock()


def has_graphs(device: torch.device) -> bool:
    return device.type == "cuda"


def capture(function: Callable[[], Sequence[Tensor]]) -> tuple[Replay, Sequence[Tensor]]:
    """Records the kernels that `function` launches, and runs none of them."""
    graph = torch.cuda.CUDAGraph()
    # On the stream that will replay it, since graphs of one stream share cuBLAS's workspace.
    stream = torch.cuda.current_stream()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        outputs = function()
    return graph.replay, outputs


@dataclass(frozen=True)
class _Graph:
    inputs: Sequence[Tensor]
    replay: Replay
    outputs: Sequence[Tensor]


class Graphs:
    """The graphs of one lane. Unless `enabled`, or once a capture fails, every call is eager."""

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled
        self._graphs: dict[Hashable, _Graph] = {}
        self._calls: Counter[Hashable] = Counter()

    def __len__(self) -> int:
        return len(self._graphs)

    def run(self, function: Function, constants: Hashable, *inputs: Tensor) -> Sequence[Tensor]:
        """`function(*inputs)`, whose outputs last until the next call.

        A graph holds Python's numbers and tensors' addresses as they were at its capture. So
        `constants` must tell apart all that `function` depends on besides `inputs`.
        """
        if not self.enabled:
            return function(*inputs)
        key = constants, *((each.shape, each.dtype) for each in inputs)
        if key not in self._graphs:
            with _one_at_a_time:
                if not self._capture_if_due(key, function, inputs):
                    return function(*inputs)
        graph = self._graphs[key]
        for own, given in zip(graph.inputs, inputs, strict=True):
            own.copy_(given)
        graph.replay()
        return graph.outputs

    def _capture_if_due(self, key: Hashable, function: Function, inputs: Sequence[Tensor]) -> bool:
        if len(self._graphs) == MAX_GRAPHS:
            return False
        self._calls[key] += 1
        if self._calls[key] <= CALLS_BEFORE_CAPTURE:
            return False
        own = [each.clone() for each in inputs]
        try:
            self._graphs[key] = _Graph(own, *capture(lambda: function(*own)))
        except RuntimeError as error:
            self.enabled = False
            self._graphs.clear()
            warn_dropped("A CUDA graph", error)
        return self.enabled


def warn_dropped(name: str, error: Exception) -> None:
    warnings.warn(f"{name} failed, so training goes on without it: {one_line(error)}", stacklevel=2)
