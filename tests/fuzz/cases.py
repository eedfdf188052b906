"""A fuzzer's input: files held by their content, so that a mutation gets past their syntax."""

from __future__ import annotations

import base64
import gzip
import io
import json
import zipfile
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import safetensors.numpy


@dataclass
class File:
    #: A key of `WRITERS`.
    kind: str
    #: JSON values and arrays, and any files within this one.
    content: Any
    #: Damage to the bytes themselves: a place, how many are cut there, and what is put in.
    scars: list[tuple[int, int, str]] = field(default_factory=list)

    def to_bytes(self) -> bytes:
        data = WRITERS[self.kind](self.content)
        for place, cut, put in self.scars:
            data = data[:place] + put.encode("latin-1") + data[place + cut :]
        return data


@dataclass
class Case:
    #: What the target needs to know, such as the env. No mutation touches it.
    setup: dict[str, Any]
    #: By name, or in the order in which they arrive.
    files: dict[str, File] | list[File]
    #: Whether the target puts the checksums right before the reader sees them.
    sealed: bool = True

    def to_bytes(self) -> bytes:
        return json.dumps(vars(self), default=_tagged).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Case:
        return cls(**json.loads(data, object_hook=_untagged))


def json_file(data: bytes | str) -> File:
    return File("json", json.loads(data))


def raw_file(data: bytes) -> File:
    return File("raw", data.decode("latin-1"))


def npz_file(data: bytes) -> File:
    """Each array is a file too, so that its header can lie behind a sound CRC."""
    with np.load(io.BytesIO(data)) as arrays:
        return File("npz", {name: File("npy", array) for name, array in arrays.items()})


def safetensors_file(data: bytes) -> File:
    return File("safetensors", dict(sorted(safetensors.numpy.load(data).items())))


def _as_bytes(value: Any) -> bytes:
    if isinstance(value, File):
        return value.to_bytes()
    return value.encode("latin-1", "replace") if isinstance(value, str) else _json(value)


def _as_array(value: Any) -> np.ndarray:
    return value if isinstance(value, np.ndarray) else np.frombuffer(_as_bytes(value), np.uint8)


def _members(content: Any) -> dict[str, Any]:
    named = content.items() if isinstance(content, dict) else ()
    return {name.encode("ascii", "replace").decode(): value for name, value in named}


def _json(content: Any) -> bytes:
    return json.dumps(content, default=lambda _: None).encode()


def _npy(content: Any) -> bytes:
    np.save(file := io.BytesIO(), _as_array(content))
    return file.getvalue()


def _npz(content: Any) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, member in _members(content).items():
            archive.writestr(zipfile.ZipInfo(f"{name[:200]}.npy"), _as_bytes(member))
    return file.getvalue()


def _safetensors(content: Any) -> bytes:
    arrays = {name: _as_array(member).copy() for name, member in _members(content).items()}
    return safetensors.numpy.save(arrays)


WRITERS = {
    "raw": _as_bytes,
    "json": _json,
    "gzip": lambda content: gzip.compress(_as_bytes(content), compresslevel=1, mtime=0),
    "npy": _npy,
    "npz": _npz,
    "safetensors": _safetensors,
}


def _tagged(value: File | np.ndarray) -> dict[str, Any]:
    if isinstance(value, File):
        return {"$file": [value.kind, value.content, value.scars]}
    return {"$array": [value.dtype.str, value.shape, base64.b64encode(value.tobytes()).decode()]}


def _untagged(value: dict[str, Any]) -> Any:
    if "$file" in value:
        return File(*value["$file"])
    if "$array" in value:
        dtype, shape, data = value["$array"]
        return np.frombuffer(base64.b64decode(data), dtype).reshape(shape)
    return value
