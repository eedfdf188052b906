"""Finding and opening an export's two files. This runs on Python 3.7 with NumPy alone."""

from __future__ import annotations

import hashlib
import json
import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from envs.agents.interpreter import Graph
from envs.arrays import read_arrays
from envs.errors import SparringError, one_line
from envs.stored import MB, Damaged, Format, TooNew, expect, is_number, read_file

FORMAT = Format("sparring-policy", 1)
DOCUMENT_FILE, WEIGHTS_FILE = "policy.json", "policy.npz"
EXPORT_FILES = (DOCUMENT_FILE, WEIGHTS_FILE)
MAX_BYTES = {DOCUMENT_FILE: FORMAT.max_bytes, WEIGHTS_FILE: 2048 * MB}
#: The graph's inputs: each observation field after this prefix and, if it is sparse, the pairs.
FIELD, ROWS, ACTIONS = "observations.", "rows", "actions"
#: The graph's outputs.
SCORES, VALUES = "scores", "values"

Loaded = TypeVar("Loaded")


def holds_export(folder: Path) -> bool:
    return any((folder / name).exists() for name in EXPORT_FILES)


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
    for folder in exports_in(path.parent if path.name in EXPORT_FILES else path):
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
    files = {}
    for name in EXPORT_FILES:
        try:
            (Path(folder) / name).stat()
            files[name] = read_file(Path(folder) / name, MAX_BYTES[name])
        except Damaged as fault:
            raise damaged(str(folder), str(fault)) from None
        except OSError as error:
            raise SparringError(
                f"{Path(folder) / name} cannot be read ({error.strerror}). An export is a "
                f"folder with both {DOCUMENT_FILE} and {WEIGHTS_FILE}."
            ) from None
    return files


def checksums(graph: Mapping[str, Any], weights: bytes) -> dict[str, str]:
    parts = {"graph": json.dumps(graph, sort_keys=True).encode(), "weights": weights}
    return {name: hashlib.sha256(data).hexdigest() for name, data in parts.items()}


def damaged(origin: str, cause: str) -> SparringError:
    return SparringError(f"The export in {origin} is damaged ({cause}). Copy or export it again.")


def open_files(files: Mapping[str, bytes], origin: str) -> tuple[dict[str, Any], Graph]:
    """policy.json without its graph, and the graph with its weights."""
    try:
        return _open(files, origin)
    except Damaged as fault:
        raise damaged(origin, str(fault)) from None
    except SparringError:
        raise
    # The files may be anyone's, and a graph has many ways to be wrong.
    except Exception as error:
        raise damaged(origin, one_line(error)) from None


def _open(files: Mapping[str, bytes], origin: str) -> tuple[dict[str, Any], Graph]:
    document = FORMAT.parse(files[DOCUMENT_FILE], Path(origin, DOCUMENT_FILE))
    graph = document.pop("graph")
    found = checksums(graph, files[WEIGHTS_FILE])
    for part, name in (("graph", "the graph"), ("weights", WEIGHTS_FILE)):
        if found[part] != document["sha256"][part]:
            raise damaged(origin, f"{name} does not match its checksum")
    env_id = document["env_id"]
    if not (env_id is None or isinstance(env_id, str)) or not isinstance(document["options"], dict):
        raise damaged(origin, "it does not say which env it is for")
    if document.get("returns") is not None:
        expect(document, {"returns": {"mean": is_number, "deviation": is_number}}, DOCUMENT_FILE)
    return document, Graph(graph, read_arrays(files[WEIGHTS_FILE]))
