"""Runs an ONNX model through ONNX Runtime's C API.

Kaggle's image has no onnxruntime package, and that package is tied to one Python version. So a
submission carries the plain C library, which any Python can load.
"""

from __future__ import annotations

import ctypes
import os
import weakref
from collections.abc import Mapping
from ctypes import byref, c_char_p, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from .player import FIELD

#: Places in `struct OrtApi` of onnxruntime_c_api.h. They are all in version 1, which never changes.
API_VERSION = 1
FUNCTIONS = {
    "GetErrorMessage": 2,
    "CreateEnv": 3,
    "CreateSessionFromArray": 8,
    "Run": 9,
    "CreateSessionOptions": 10,
    "SetIntraOpNumThreads": 24,
    "CreateTensorWithDataAsOrtValue": 49,
    "GetTensorMutableData": 51,
    "GetTensorShapeElementCount": 64,
    "GetTensorTypeAndShape": 65,
    "CreateCpuMemoryInfo": 69,
    "ReleaseStatus": 93,
    "ReleaseSession": 95,
    "ReleaseValue": 96,
    "ReleaseTensorTypeAndShapeInfo": 99,
}
#: Values of the header's enums.
TENSOR_TYPES = {"float32": 1, "int16": 5, "int64": 7}
LOG_ERRORS_ONLY, DEVICE_ALLOCATOR, DEFAULT_MEMORY = 3, 0, 0


class Runtime:
    def __init__(self, library: Path) -> None:
        # The official builds report their use to their maker unless this is set.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        get_base = ctypes.CDLL(str(library)).OrtGetApiBase
        get_base.restype = ctypes.POINTER(c_void_p)
        table = ctypes.CFUNCTYPE(ctypes.POINTER(c_void_p))(get_base()[0])(API_VERSION)
        self.api = {name: ctypes.CFUNCTYPE(c_void_p)(table[at]) for name, at in FUNCTIONS.items()}
        self.env = self.create("CreateEnv", LOG_ERRORS_ONLY, b"sparring")
        self.memory = self.create("CreateCpuMemoryInfo", DEVICE_ALLOCATOR, DEFAULT_MEMORY)
        self.options = self.create("CreateSessionOptions")
        self.call("SetIntraOpNumThreads", self.options, 1)

    def call(self, function: str, *arguments: Any) -> None:
        """For a function that returns a status, which is null on success."""
        if status := c_void_p(self.api[function](*arguments)):
            message = ctypes.string_at(self.api["GetErrorMessage"](status)).decode()
            self.api["ReleaseStatus"](status)
            raise RuntimeError(f"ONNX Runtime's {function} failed: {message}")

    def create(self, function: str, *arguments: Any) -> c_void_p:
        """For a function that writes a pointer to its last argument."""
        result = c_void_p()
        self.call(function, *arguments, byref(result))
        return result

    def _tensor(self, array: np.ndarray) -> c_void_p:
        """It borrows the array's memory, which must be contiguous."""
        data = array.ctypes, c_size_t(array.nbytes)
        shape = (c_int64 * array.ndim)(*array.shape), c_size_t(array.ndim)
        kind = TENSOR_TYPES[array.dtype.name]
        return self.create("CreateTensorWithDataAsOrtValue", self.memory, *data, *shape, kind)

    def _floats(self, tensor: c_void_p) -> np.ndarray:
        """A flat copy of a float32 tensor."""
        shape, count = self.create("GetTensorTypeAndShape", tensor), c_size_t()
        self.call("GetTensorShapeElementCount", shape, byref(count))
        self.api["ReleaseTensorTypeAndShapeInfo"](shape)
        data = self.create("GetTensorMutableData", tensor)
        return np.frombuffer(ctypes.string_at(data, 4 * count.value), np.float32)

    def run(
        self, session: c_void_p, inputs: Mapping[str, np.ndarray], *outputs: str
    ) -> list[np.ndarray]:
        """Those outputs of a session, each flattened."""
        count, arrays = len(inputs), [np.ascontiguousarray(array) for array in inputs.values()]
        tensors = [self._tensor(array) for array in arrays]
        names = (c_char_p * count)(*(name.encode() for name in inputs))
        given = names, (c_void_p * count)(*tensors), c_size_t(count)
        wanted = (c_char_p * len(outputs))(*map(str.encode, outputs)), c_size_t(len(outputs))
        found = (c_void_p * len(outputs))()
        try:
            self.call("Run", session, None, *given, *wanted, found)
            return [self._floats(c_void_p(tensor)) for tensor in found]
        finally:
            for tensor in (*tensors, *map(c_void_p, found)):
                self.api["ReleaseValue"](tensor)


class Model:
    """A policy.onnx, as a `Network`. `sparse` networks score only the pairs that they are given."""

    def __init__(
        self,
        runtime: Runtime,
        onnx: bytes,
        sparse: bool,
        mean: float,
        deviation: float,
        memory_size: int = 0,
    ) -> None:
        self.memory_size = memory_size
        self._runtime, self._sparse, self._mean, self._deviation = runtime, sparse, mean, deviation
        self._session = runtime.create(
            "CreateSessionFromArray", runtime.env, onnx, c_size_t(len(onnx)), runtime.options
        )
        weakref.finalize(self, runtime.api["ReleaseSession"], self._session)

    def scores(
        self, observations: Mapping[str, np.ndarray], rows: np.ndarray, actions: np.ndarray
    ) -> np.ndarray:
        return self.step(observations, rows, actions, None)[0]

    def step(
        self,
        observations: Mapping[str, np.ndarray],
        rows: np.ndarray,
        actions: np.ndarray,
        memory: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray | None]:
        count, inputs = len(observations[FIELD]), self._inputs(observations, rows, actions)
        if self.memory_size:
            shape = count, self.memory_size
            inputs["memory"] = np.zeros(shape, np.float32) if memory is None else memory
            scores, memory = self._runtime.run(self._session, inputs, "scores", "next_memory")
            memory = memory.reshape(shape)
        else:
            (scores,) = self._runtime.run(self._session, inputs, "scores")
        return scores if self._sparse else scores.reshape(count, -1)[rows, actions], memory

    def returns(self, observations: Mapping[str, np.ndarray]) -> np.ndarray:
        none = np.zeros(0, np.int64)
        (values,) = self._runtime.run(
            self._session, self._inputs(observations, none, none), "values"
        )
        return values * self._deviation + self._mean

    def _inputs(
        self, observations: Mapping[str, np.ndarray], rows: np.ndarray, bits: np.ndarray
    ) -> dict[str, np.ndarray]:
        pairs = {"rows": rows, "actions": bits} if self._sparse else {}
        return {f"observations.{FIELD}": observations[FIELD], **pairs}
