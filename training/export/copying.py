"""Copies the export that a run already holds. This module loads no torch."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from envs.agents.exported import DOCUMENT_FILE, WEIGHTS_FILE
from envs.agents.loading import load_agent
from envs.agents.policies import ExportBot
from envs.errors import SparringError
from training.runs.atomic import replacing
from training.runs.checkpoints import MANIFEST
from training.runs.folder import RunFolder


def copy_export(
    run: str | os.PathLike[str], to: str | os.PathLike[str], *, overwrite: bool = False
) -> dict[str, Any]:
    """Copies the policy that `load_agent(run)` would play, and says which that was."""
    # Checked first, since loading a zip would run its pickles.
    is_zip = Path(run).suffix.lower() == ".zip" and not Path(run).is_dir()
    bot = None if is_zip else load_agent(run)
    if not isinstance(bot, ExportBot):
        raise SparringError(f"{run} holds no export. Pass a run's folder, or one checkpoint.")
    folder, files = Path(to).expanduser(), bot.policy.files
    if folder.exists() and not folder.is_dir():
        raise SparringError(f"{folder} is a file. Pass a folder to --to.")
    # In a run it would hide every later model, and in a checkpoint it would break the checksums.
    if RunFolder(folder).kept_steps() or (folder / MANIFEST).exists():
        raise SparringError(f"{folder} is a run or a checkpoint. Pass a new folder to --to.")
    for name, contents in files.items():
        if not overwrite and (folder / name).exists() and (folder / name).read_bytes() != contents:
            raise SparringError(
                f"{folder} already holds another policy. Use a new folder, or --overwrite."
            )
    folder.mkdir(parents=True, exist_ok=True)
    with (
        replacing(folder / DOCUMENT_FILE) as document,
        replacing(folder / WEIGHTS_FILE) as weights,
    ):
        document.write_bytes(files[DOCUMENT_FILE])
        weights.write_bytes(files[WEIGHTS_FILE])
    size = sum(map(len, files.values()))
    return {"source": bot.name, "to": str(folder), "env": bot.env_id, "bytes": size}
