"""A production folder, and the policies that it has held. This module loads no torch."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from envs.agents.export_files import ALL_EXPORT_FILES, holds_export
from envs.agents.policies import ExportBot
from envs.errors import SparringError
from envs.stored import Damaged, Format
from training.export.shipping import check_target
from training.runs import atomic
from training.runs.folder import RunFolder
from training.runs.locking import locked

FORMAT = Format("sparring-promotion", 1)
RECORD = "promotion.json"
OWN_FILES = (*ALL_EXPORT_FILES, RECORD)
#: A kept policy's folder: the promotion that displaced it, and which part it was.
KEPT = re.compile(r"(\d+)(?:-(\w+))?")


class Production:
    """Holds one export, or one in a subfolder for each part. Its history is kept beside it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = check_target(path).resolve()
        if Path.cwd().resolve().is_relative_to(self.path):
            raise SparringError(
                f"{self.path} holds the current folder, and production is replaced whole. Give "
                "--to a folder of its own."
            )
        self.history = _history_of(self.path)

    def folder(self, part: str | None) -> Path:
        return (self.path / (part or "")).resolve()

    def holds(self, part: str | None) -> bool:
        return holds_export(atomic.standing(self.folder(part)))

    def files(self, part: str | None) -> dict[str, bytes]:
        return _own_files(self.folder(part))

    def policy(self, part: str | None) -> ExportBot | None:
        if not self.holds(part):
            return None
        _check_version(self.folder(part))
        return ExportBot(atomic.standing(self.folder(part)), greedy=None, seed=None)

    def locked(self) -> contextlib.AbstractContextManager[None]:
        return locked(self.history, "promotion", "--to")

    def install(
        self, part: str | None, files: Mapping[str, bytes], report: Mapping[str, Any]
    ) -> str | None:
        """Returns where the policy that was there is kept."""
        record = json.dumps({**FORMAT.stamp, **report}, indent=2) + "\n"
        return self._swap(part, {**files, RECORD: record.encode()}, self.history)

    def roll_back(self, only: str | None = None) -> dict[str, Any]:
        """Undoes the last promotion, of any part or `only` one, and keeps what it withdraws."""
        root, name = self.path.parent, self.path.name
        if not only and any(part == name for _, _, part in _numbered(_history_of(root))):
            return Production(root).roll_back(only=name)
        with self.locked() if self.history.is_dir() else contextlib.nullcontext():
            for _, earlier, part in reversed(_numbered(self.history)):
                if only not in (None, part):
                    continue
                # A crash can leave a copy of the very policy that is in production.
                if (files := _own_files(earlier)) == self.files(part):
                    _retire(earlier)
                    continue
                ExportBot(earlier, greedy=True, seed=None)  # A damaged one must not come back.
                withdrawn = self._swap(part, files, self.history / "withdrawn")
                _retire(earlier)
                return {"to": str(self.folder(part)), "rolled_back": True, "withdrawn": withdrawn}
        raise SparringError(f"{self.history} holds no earlier policy to go back to. Check --to.")

    def _swap(self, part: str | None, files: Mapping[str, bytes], store: Path) -> str | None:
        """Copies the old policy into `store`, and then replaces it. Other files stay."""
        folder, kept = check_target(self.folder(part)), None
        if self.holds(part):
            number = max((each[0] for each in _numbered(store)), default=0) + 1
            kept = store / (f"{number}-{part}" if part else str(number))
            with atomic.replacing(kept) as draft:
                _fill(draft, _own_files(folder))
        with atomic.replacing(folder) as draft:
            if folder.exists():
                shutil.copytree(folder, draft, symlinks=True)
            _fill(draft, files)
        return str(kept) if kept else None


def _history_of(production: Path) -> Path:
    return Path(f"{production}.history")


def _check_version(folder: Path) -> None:
    """The record is only evidence, so a missing or damaged one stops nothing."""
    with contextlib.suppress(Damaged):
        FORMAT.read(atomic.standing(folder) / RECORD)


def _own_files(folder: Path) -> dict[str, bytes]:
    _check_version(folder)
    paths = (atomic.standing(folder) / name for name in OWN_FILES)
    return {path.name: path.read_bytes() for path in paths if path.exists()}


def _retire(kept: Path) -> None:
    """Removes a copy of the policy in production from the history, unless a user added files."""
    if any(path.name not in OWN_FILES for path in kept.iterdir()):
        RunFolder(kept.parent).move_aside([kept])
    else:
        atomic.discard(kept)


def _fill(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(exist_ok=True)
    for name in OWN_FILES:
        (folder / name).unlink(missing_ok=True)  # Writing through a link would change its target.
    for name, contents in files.items():
        (folder / name).write_bytes(contents)


def _numbered(store: Path) -> list[tuple[int, Path, str | None]]:
    """Oldest first."""
    matches = ((KEPT.fullmatch(path.name), path) for path in store.glob("*"))
    return sorted((int(match[1]), path, match[2]) for match, path in matches if match)
