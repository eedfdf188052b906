"""Writes into a game's own folders, where a user's files may be. This runs on Python 3.7."""

from __future__ import annotations

import itertools
import os
import shutil
import tempfile
from pathlib import Path


def write_with_backup(path: Path, content: bytes) -> Path | None:
    """Writes all or nothing. Other content that was there is kept, and its new path returned."""
    path, backup = path.resolve(), None
    if path.exists():
        if path.read_bytes() == content:
            return None
        names = (Path(f"{path}.bak{number or ''}") for number in itertools.count())
        backup = next(name for name in names if not os.path.lexists(name))
        shutil.copy2(path, backup)
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(content)
        if backup:
            shutil.copymode(path, draft)
        draft.replace(path)
    return backup
