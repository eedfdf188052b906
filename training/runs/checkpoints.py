"""A checkpoint: a folder of files, and a manifest that holds their checksums and its own."""

from __future__ import annotations

import contextlib
import errno
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from envs.stored import MB, Damaged, Format
from envs.structs import Amount, Count, convert
from training.runs.atomic import replacing

FORMAT = Format("sparring-checkpoint", 2)
MANIFEST, TENSORS = "checkpoint.json", "state.safetensors"
MAX_TENSOR_BYTES = 16_384 * MB
#: A damaged newest checkpoint needs one to fall back on.
MIN_RECENT = 2


class Spent(msgspec.Struct):
    steps: Count
    seconds: Amount


class Spaces(TypedDict):
    observation_space: str
    action_space: str


class ModelRecord(msgspec.Struct):
    """What the record of any model holds, be it a run's or a clone's."""

    progress: Spent
    settings: dict[str, Any]
    spaces: Spaces


@contextlib.contextmanager
def writing(target: Path, record: Mapping[str, Any]) -> Iterator[Path]:
    """Yields an empty folder to fill, which is then sealed with `record` and put at `target`."""
    with replacing(target) as draft:
        draft.mkdir()
        yield draft
        files = {file.name: _checksum(file) for file in sorted(draft.iterdir())}
        manifest = {**FORMAT.stamp, **record, "files": files}
        text = json.dumps({**manifest, "sha256": own_checksum(manifest)}, indent=1)
        (draft / MANIFEST).write_text(text + "\n", encoding="utf-8")


def verify(folder: Path) -> dict[str, Any]:
    """The record that the checkpoint was sealed with. Raises Damaged if any byte has changed."""
    try:
        return _verified(folder)
    except OSError as error:
        # A bad sector is damage. A lack of permission is not, and must displace no checkpoint.
        if error.errno != errno.EIO:
            raise
        raise Damaged(f"{folder} cannot be read ({error.strerror})") from None


def _verified(folder: Path) -> dict[str, Any]:
    manifest = FORMAT.read(folder / MANIFEST)
    if manifest.pop("sha256", None) != own_checksum(manifest):
        raise Damaged(f"{folder / MANIFEST} does not match its checksum")
    files = convert(manifest.get("files"), dict[str, str], f"The file list in {folder / MANIFEST}")
    present = {file.name: file for file in folder.iterdir() if file.is_file()}
    for name, checksum in files.items():
        if name not in present:
            raise Damaged(f"{folder / name} is missing")
        if _checksum(present[name]) != checksum:
            raise Damaged(f"{folder / name} does not match its checksum")
    return manifest


def thin(steps: Sequence[int], most: int) -> list[int]:
    """Which checkpoints to keep: the newest half of `most`, and older ones spread over the run."""
    recent = min(most, max(MIN_RECENT, (most + 1) // 2))
    kept = sorted(steps)
    while len(kept) > most:
        bounds = [0, *kept]
        # Drop the older one whose neighbours are nearest to each other.
        del kept[min(range(len(kept) - recent), key=lambda at: bounds[at + 2] - bounds[at])]
    return kept


def _checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def own_checksum(manifest: Mapping[str, Any]) -> str:
    # Through JSON once first, so that keys sort as the text that they are read back as.
    canonical = json.dumps(json.loads(json.dumps(manifest)), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()
