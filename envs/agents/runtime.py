"""Runs a policy.onnx that may be anyone's.

This file needs only NumPy and onnxruntime, and runs on Python 3.7, so a bot can carry a copy of it
to a place that has no Sparring.
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import threading
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

# Official builds report to Microsoft unless this is set before they load: see their Privacy.md.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

#: The inputs: each observation field after this prefix and, for a sparse network, the legal pairs.
FIELD, ROWS, ACTIONS = "observations.", "rows", "actions"
#: The name of a field's first axis.
BATCH_AXIS = "N"
OUTPUTS = SCORES, VALUES = "scores", "values"
#: For a policy that remembers: an input [N, size], which is zeros at an episode's start, and the
#: output that the seat's next decision takes as that.
MEMORY, NEXT_MEMORY = "memory", "next_memory"
#: What a torch network calls that input, among the observation's fields. None of those has a dot.
MEMORY_FIELD = ".memory"
#: For continuous actions, outputs [N, real]: the greedy values, and the deviations around them.
REALS, DEVIATIONS = "reals", "deviations"
#: The metadata key under which a model repeats its policy.json.
METADATA = "sparring"

#: The memory and the time that a model may take for one observation.
MAX_MEMORY_MB, MAX_SECONDS = 512, 5
#: A larger file is not held to MAX_MEMORY_MB, since its own weights would count against that.
MAX_TRIAL_BYTES = 64 << 20
#: Of the protobuf fields in a file. A network of a thousand operations has about 15,000.
MAX_FIELDS = 1_000_000
MAX_DEPTH = 64

#: From onnx.proto: for each message that can lead to a tensor or an operator, its fields that do.
MESSAGES = {
    "model": {7: "graph"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
GRAPH, NODE, GRAPH_OUTPUT, NODE_INPUT, NODE_OUTPUT, NAME = 7, 1, 12, 1, 2, 1
INITIALIZER, TENSOR_SIZES, TENSOR_TYPE, TENSOR_NAME, TENSOR_BYTES = 5, 1, 2, 8, 9
TENSOR_TYPES = {1: "<f4", 7: "<i8", 10: "<f2"}
CONTROL_FLOW = {b"If", b"Loop", b"Scan", b"SequenceMap"}
OP_TYPE, DOMAIN = ("node", 4), ("node", 7)
#: Fields that must be absent, or hold their default.
FORBIDDEN = {
    ("model", 20): "it holds a training program",
    ("model", 25): "it defines operators of its own",
    ("tensor", 13): "it names an outside file",
    ("tensor", 14): "it names an outside file",
}
VARINT, LENGTH_PREFIXED = 0, 2
FIXED_BYTES = {1: 8, 5: 4}
FATAL_ONLY = 4
NO_PAIRS = np.zeros(0, np.int64)


class Model:
    """A network on one thread. Making one raises ValueError for a damaged or unsafe file.

    Observations are [N, ...] by field, in the types that `meta["spaces"]` gives.
    """

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._has_subgraph = bool(_checked_operators(data) & CONTROL_FLOW)
        try:
            session = _check_cost(data) if len(data) <= MAX_TRIAL_BYTES else open_session(data)
            notes = session.get_modelmeta().custom_metadata_map
            #: policy.json, less the checksum.
            self.meta: dict[str, Any] = json.loads(notes.get(METADATA, "{}"))
        except (ValueError, ImportError):
            raise
        except Exception as error:  # onnxruntime's errors have no base class of their own.
            raise ValueError(f"onnxruntime cannot load it: {error}") from None
        inputs = [each.name for each in session.get_inputs()]
        #: Whether the network scores only the actions that it is given.
        self.sparse = ROWS in inputs
        sizes = [each.shape[-1] for each in session.get_inputs() if each.name == MEMORY]
        #: 0 unless the network remembers.
        self.memory_size = int(sizes[0]) if sizes else 0
        self._fields = [(name, name[len(FIELD) :]) for name in inputs if name.startswith(FIELD)]
        #: By the outputs wanted, and by whether it is for one row.
        self._sessions: dict[tuple[tuple[str, ...], bool], Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data,)

    def run(
        self,
        outputs: tuple[str, ...],
        observations: Mapping[str, np.ndarray],
        rows: np.ndarray = NO_PAIRS,
        actions: np.ndarray = NO_PAIRS,
        memory: np.ndarray | None = None,
    ) -> list[np.ndarray]:
        """Scores are [pair] if the network is sparse and else [N, mask bit]. Values are [N]."""
        inputs = {ROWS: rows, ACTIONS: actions} if self.sparse else {}
        if self.memory_size:
            if memory is None:
                raise ValueError("this policy has memory, and was not given it")
            inputs[MEMORY] = memory
        for name, field in self._fields:
            inputs[name] = observations[field]
        count = len(inputs[name])
        session = self._sessions.get((outputs, count == 1))
        if session is None:
            # Optimising an If can crash onnxruntime, and a Loop would be run with no deadline.
            session = self._sessions[outputs, count == 1] = open_session(
                pruned(self.data, outputs), one_row=count == 1, optimize=not self._has_subgraph
            )
        if not self._has_subgraph:
            return session.run(outputs, inputs)
        with _deadline(MAX_SECONDS + count) as options:
            return session.run(outputs, inputs, options)

    def scores(
        self, observations: Mapping[str, np.ndarray], rows: np.ndarray, actions: np.ndarray
    ) -> np.ndarray:
        """The logit of each legal (row, mask bit) pair. They are int64, sorted by row."""
        (scores,) = self.run((SCORES,), observations, rows, actions)
        return scores if self.sparse else scores[rows, actions]

    def step(
        self,
        observations: Mapping[str, np.ndarray],
        rows: np.ndarray,
        actions: np.ndarray,
        memory: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """`scores` for any network, and the next memory. That is None as an episode starts."""
        if not self.memory_size:
            return self.scores(observations, rows, actions), None
        if memory is None:
            count = len(next(iter(observations.values())))
            memory = np.zeros((count, self.memory_size), np.float32)
        scores, memory = self.run((SCORES, NEXT_MEMORY), observations, rows, actions, memory)
        return scores if self.sparse else scores[rows, actions], memory

    def values(self, observations: Mapping[str, np.ndarray]) -> np.ndarray:
        """The critic's output [N], in the units in which it was trained."""
        return self.run((VALUES,), observations)[0]

    def returns(self, observations: Mapping[str, np.ndarray]) -> np.ndarray:
        """The return that the critic expects [N]."""
        return self.to_returns(self.values(observations))

    def to_returns(self, values: np.ndarray) -> np.ndarray:
        scale = self.meta.get("returns") or {"mean": 0, "deviation": 1}
        return values * scale["deviation"] + scale["mean"]


def open_session(
    data: bytes, *, one_row: bool = False, optimize: bool = True, capped: bool = False
) -> Any:
    """For a model that has been checked. With no thread pool, a session survives a fork."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = FATAL_ONLY
    # A memory plan is kept for each set of shapes, and batches come in too many.
    options.enable_mem_pattern = one_row
    if one_row:
        options.add_free_dimension_override_by_name(BATCH_AXIS, 1)
    # Bytes could otherwise be taken for the runtime's own format, which nothing here has checked.
    options.add_session_config_entry("session.load_model_format", "ONNX")
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if capped:
        _register_capped_arena()
        options.add_session_config_entry("session.use_env_allocators", "1")
    session = onnxruntime.InferenceSession(
        data, options, ["CPUExecutionProvider"], enable_fallback=False
    )
    session.disable_fallback()
    return session


@functools.lru_cache(maxsize=None)
def _register_capped_arena() -> None:
    import onnxruntime

    kind, memory = onnxruntime.OrtAllocatorType, onnxruntime.OrtMemType
    arena = onnxruntime.OrtMemoryInfo("Cpu", kind.ORT_ARENA_ALLOCATOR, 0, memory.DEFAULT)
    limits = onnxruntime.OrtArenaCfg(MAX_MEMORY_MB << 20, -1, -1, -1)
    onnxruntime.create_and_register_allocator(arena, limits)


@contextlib.contextmanager
def _deadline(seconds: float) -> Iterator[Any]:
    import onnxruntime

    options = onnxruntime.RunOptions()
    timer = threading.Timer(seconds, setattr, (options, "terminate", True))
    timer.start()
    try:
        yield options
    finally:
        timer.cancel()


def _check_cost(data: bytes) -> Any:
    """Runs an observation of ones within the limits, and returns the session that it used.

    It is not optimised, since the optimiser runs operations too, under no limit.
    """
    session, inputs = open_session(data, optimize=False, capped=True), {}
    for each in session.get_inputs():
        shape = [size if isinstance(size, int) else 1 for size in each.shape]
        if np.prod(shape, dtype=float) > MAX_TRIAL_BYTES:
            raise ValueError(f"its input {each.name} is too large")
        dtype = each.type[len("tensor(") : -1]
        # Not zeros: older runtimes crash where they divide by one, or by an empty array's size.
        fill = each.name.startswith(FIELD)
        inputs[each.name] = np.full(shape, fill, "float32" if dtype == "float" else dtype)
    with _deadline(MAX_SECONDS) as options:
        try:
            session.run(None, inputs, options)
        # Any other failure may only mean that the env never shows such an observation.
        except Exception as error:
            if options.terminate:
                raise ValueError(f"it passes the limit of {MAX_SECONDS} seconds") from None
            if any(word in str(error).lower() for word in ("alloc", "overflow")):
                raise ValueError(f"it passes the limit of {MAX_MEMORY_MB} MB of memory") from None
    return session


def _checked_operators(data: bytes) -> set[bytes]:
    """The model's operators. It reads the protobuf itself, as a deployed bot has no `onnx`."""
    operators, count = set(), 0
    waiting = [("model", memoryview(data), 0)]
    while waiting:
        message, contents, depth = waiting.pop()
        for number, value in _fields(contents):
            field, count = (message, number), count + 1
            if count > MAX_FIELDS or depth > MAX_DEPTH:
                raise ValueError(f"it is over the limit of {MAX_FIELDS:,} fields, {MAX_DEPTH} deep")
            if field in FORBIDDEN and value != 0:
                raise ValueError(FORBIDDEN[field])
            if isinstance(value, int):
                continue
            if field == DOMAIN and value not in (b"", b"ai.onnx"):
                raise ValueError(f"it has a custom operator, from {bytes(value[:60])!r}")
            if field == OP_TYPE:
                operators.add(bytes(value))
            elif number in MESSAGES[message]:
                waiting.append((MESSAGES[message][number], value, depth + 1))
    return operators


def pruned(data: bytes, outputs: tuple[str, ...]) -> bytes:
    """The model with only what `outputs` need, since onnxruntime runs every node that it has."""
    model, kept = list(_fields(memoryview(data))), []
    wanted = {name.encode() for name in outputs}
    needed = set(wanted)
    parts = [part for number, graph in model if number == GRAPH for part in _fields(graph)]
    for number, value in reversed(parts):
        if number == GRAPH_OUTPUT and not wanted & _names(value, NAME):
            continue
        if number == NODE:
            if not needed & _names(value, NODE_OUTPUT):
                continue
            if _names(value, OP_TYPE[1]) & CONTROL_FLOW:
                return data  # Its subgraphs may read anything.
            needed |= _names(value, NODE_INPUT)
        kept.append((number, value))
    return _encoded([*(each for each in model if each[0] != GRAPH), (GRAPH, _encoded(kept[::-1]))])


def initializers(data: bytes) -> dict[str, np.ndarray]:
    """The arrays that a checked model holds as raw floats or int64, by name."""
    graphs = [graph for number, graph in _fields(memoryview(data)) if number == GRAPH]
    arrays = {}
    for tensor in (each for graph in graphs for at, each in _fields(graph) if at == INITIALIZER):
        fields = list(_fields(tensor))
        own, shape = dict(fields), [size for number, size in fields if number == TENSOR_SIZES]
        dtype = TENSOR_TYPES.get(own.get(TENSOR_TYPE, 0))
        if dtype and TENSOR_BYTES in own and all(isinstance(size, int) for size in shape):
            name = bytes(own.get(TENSOR_NAME, b"")).decode(errors="replace")
            arrays[name] = np.frombuffer(own[TENSOR_BYTES], dtype).reshape(shape)
    return arrays


def _names(message: memoryview, field: int) -> set[bytes]:
    return {value.tobytes() for number, value in _fields(message) if number == field}


def _encoded(fields: list[tuple[int, Any]]) -> bytes:
    """The inverse of `_fields`."""
    encoded = bytearray()
    for field, value in fields:
        is_number = isinstance(value, int)
        head = (field << 3, value) if is_number else (field << 3 | LENGTH_PREFIXED, len(value))
        for number in head:
            while number >= 0x80:
                encoded.append(number & 0x7F | 0x80)
                number >>= 7
            encoded.append(number)
        encoded += b"" if is_number else value
    return bytes(encoded)


def _fields(message: memoryview) -> Iterator[tuple[int, Any]]:
    """Each field of a protobuf message: its number, and an int or a memoryview."""
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        kind = tag & 7
        if kind in (VARINT, LENGTH_PREFIXED):
            number, at = _varint(message, at)
        else:
            number = FIXED_BYTES.get(kind, len(message))
        if tag >> 32 or (kind != VARINT and at + number > len(message)):
            raise ValueError("it is cut short, or is not ONNX")
        if kind == VARINT:
            yield tag >> 3, number
        else:
            yield tag >> 3, message[at : at + number]
            at += number


def _varint(message: memoryview, at: int) -> tuple[int, int]:
    number = 0
    for place, byte in enumerate(message[at : at + 10]):
        number |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return number, at + place + 1
    raise ValueError("it is cut short, or is not ONNX")
