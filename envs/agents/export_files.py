"""Finds, opens and packs an export's files. Opening version 2 or 3 runs on Python 3.7."""

from __future__ import annotations

import hashlib
import io
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from envs.agents.runtime import METADATA, Model
from envs.errors import SparringError, one_line
from envs.stored import MB, Damaged, Format, TooNew, read_file

FORMAT = Format("sparring-policy", 3)
#: Version 3 adds memory and continuous actions. A policy with neither is written as version 2.
PLAIN_VERSION = 2
DOCUMENT_FILE, MODEL_FILE = "policy.json", "policy.onnx"
#: The weights, for NumPy. Version 1 plays from it, and version 2 only repeats its model's there.
WEIGHTS_FILE = "policy.npz"
#: All that playing needs.
EXPORT_FILES = (DOCUMENT_FILE, MODEL_FILE)
ALL_EXPORT_FILES = (*EXPORT_FILES, WEIGHTS_FILE)
MAX_MODEL_BYTES = 2048 * MB

Loaded = TypeVar("Loaded")


def holds_export(folder: Path) -> bool:
    return any((folder / name).exists() for name in ALL_EXPORT_FILES)


def exports_in(folder: Path) -> list[Path]:
    """The exports that `folder` may stand for, the most wanted first."""
    if holds_export(folder):
        return [folder]
    checkpoints = [*folder.glob("checkpoints/*"), *folder.glob("*")]
    numbered = [path for path in checkpoints if path.name.isdecimal()]
    newest_first = sorted(numbered, key=lambda path: int(path.name), reverse=True)
    return [path for path in (folder / "best", *newest_first) if holds_export(path)]


def load_best(path: Path, load: Callable[[Path], Loaded]) -> Loaded | None:
    """The first sound export that `path` stands for, or None if it holds none at all."""
    errors: list[SparringError] = []
    for folder in exports_in(path.parent if path.name in ALL_EXPORT_FILES else path):
        try:
            loaded = load(folder)
        except TooNew:
            raise
        except SparringError as error:
            errors.append(error)
            continue
        if errors:
            warnings.warn(f"{errors[0]} Using {folder} instead.", stacklevel=5)
        return loaded
    if errors:
        raise errors[0]
    return None


def read_files(folder: str | os.PathLike[str]) -> dict[str, bytes]:
    """The contents of an export of any version, by file name."""

    def read(name: str, max_bytes: int) -> bytes:
        try:
            Path(folder, name).stat()
            return read_file(Path(folder, name), max_bytes)
        except OSError as error:
            raise SparringError(
                f"{Path(folder, name)} cannot be read ({error.strerror}). An export is a folder "
                f"with both {DOCUMENT_FILE} and {MODEL_FILE}."
            ) from None

    with naming_damage(str(folder)):
        document = read(DOCUMENT_FILE, FORMAT.max_bytes)
        record = FORMAT.parse(document, Path(folder, DOCUMENT_FILE))
        names = [WEIGHTS_FILE if record["version"] == 1 else MODEL_FILE]
        if "weights" in record["sha256"] and Path(folder, WEIGHTS_FILE).exists():
            names.append(WEIGHTS_FILE)
        return {
            DOCUMENT_FILE: document,
            **{n: read(n, MAX_MODEL_BYTES) for n in dict.fromkeys(names)},
        }


def open_files(files: Mapping[str, bytes], origin: str) -> tuple[dict[str, Any], Model]:
    """policy.json and the model, upgraded if the files are of version 1."""
    files = current_files(files, origin)
    with naming_damage(origin):
        document = json.loads(files[DOCUMENT_FILE])
        _check(files[MODEL_FILE], document["sha256"]["model"], MODEL_FILE)
        if WEIGHTS_FILE in files:
            _check(files[WEIGHTS_FILE], document["sha256"]["weights"], WEIGHTS_FILE)
        if not isinstance(document["env_id"], (str, type(None))):
            raise Damaged("it does not say which env it is for")
        return document, Model(files[MODEL_FILE])


def current_files(files: Mapping[str, bytes], origin: str) -> Mapping[str, bytes]:
    """The files of version 1 upgraded, and later ones as they are."""
    with naming_damage(origin):
        document = FORMAT.parse(files[DOCUMENT_FILE], Path(origin, DOCUMENT_FILE))
        if document["version"] >= PLAIN_VERSION:
            return files
        from envs.arrays import read_arrays

        graph = json.dumps(document["graph"], sort_keys=True).encode()
        _check(graph, document["sha256"]["graph"], "the graph")
        _check(files[WEIGHTS_FILE], document["sha256"]["weights"], WEIGHTS_FILE)
        return upgrade(document, read_arrays(files[WEIGHTS_FILE]), origin)


def upgrade(
    document: Mapping[str, Any], weights: Mapping[str, np.ndarray], origin: str
) -> dict[str, bytes]:
    """The files of version 2, for version 1's policy.json and weights."""
    if sys.version_info < (3, 11):
        raise SparringError(
            f"The export in {origin} has format version 1, which this Python cannot convert. Run "
            f'python -m training.export "{origin}" --to NEW_FOLDER, and use that folder.'
        )
    from envs.agents.migration import converted_graph

    with naming_damage(origin):
        weights = {name: weights[name] for name in document["graph"]["weights"]}
        return pack_export(document, converted_graph(document, weights), weights)


def pack_export(
    meta: Mapping[str, Any], graph: bytes, weights: Mapping[str, np.ndarray]
) -> dict[str, bytes]:
    """The files' contents. Each input of the ONNX graph that `weights` names takes that value."""
    import onnx

    is_plain = not (meta.get("memory_size") or "low" in meta.get("spaces", ()))
    document = {**FORMAT.stamp, **meta, "version": PLAIN_VERSION if is_plain else FORMAT.version}
    document = {key: document[key] for key in document if key not in ("graph", "sha256")}
    model, arrays = onnx.load_from_string(graph), io.BytesIO()
    for value in [each for each in model.graph.input if each.name in weights]:
        model.graph.input.remove(value)
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(weights[value.name], value.name)
        )
    onnx.helper.set_model_props(model, {METADATA: json.dumps(document)})
    held: Any = {
        each.name: weights[each.name] for each in model.graph.initializer if each.name in weights
    }
    np.savez(arrays, **held)
    files = {MODEL_FILE: model.SerializeToString(), WEIGHTS_FILE: arrays.getvalue()}
    sums = (hashlib.sha256(contents).hexdigest() for contents in files.values())
    document["sha256"] = dict(zip(("model", "weights"), sums))
    return {**files, DOCUMENT_FILE: json.dumps(document).encode()}


def damaged(origin: str, cause: str) -> SparringError:
    return SparringError(f"The export in {origin} is damaged ({cause}). Copy or export it again.")


def _check(data: bytes, checksum: str, name: str) -> None:
    if hashlib.sha256(data).hexdigest() != checksum:
        raise Damaged(f"{name} does not match its checksum")


@contextmanager
def naming_damage(origin: str) -> Iterator[None]:
    """The files may be anyone's, and have many ways to be wrong."""
    try:
        yield
    except Damaged as fault:
        raise damaged(origin, str(fault)) from None
    except SparringError:
        raise
    except (ValueError, LookupError, TypeError, AssertionError, OverflowError) as error:
        raise damaged(origin, one_line(error)) from None
