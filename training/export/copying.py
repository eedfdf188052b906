"""Copies the export that a run already holds. This module loads no torch."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from envs.agents.loading import PRETRAINED, load_agent
from envs.agents.policies import ExportBot
from envs.errors import SparringError
from envs.sources import Source
from harnesses.kinds import expand_home
from training.runs.atomic import replacing
from training.runs.checkpoints import MANIFEST
from training.runs.folder import RunFolder


def copy_export(
    run: str | os.PathLike[str], to: str | os.PathLike[str], *, overwrite: bool = False
) -> dict[str, Any]:
    """Copies the policy that `load_agent(run)` would play, unchecked, and says which that was."""
    bot = find_export(run)
    files = bot.policy.files
    folder = check_target(to, None if overwrite else files)
    write_files(folder, files)
    size = sum(map(len, files.values()))
    return {"source": bot.name, "to": str(folder), "env": bot.env_id, "bytes": size}


def find_export(run: str | os.PathLike[str], env: Source | None = None) -> ExportBot:
    """`env` says whose policy `pretrained` is."""
    is_zip = Path(run).suffix.lower() == ".zip" and not Path(run).is_dir()
    whose = env if isinstance(env, str) and run == PRETRAINED else None
    bot = None if is_zip else load_agent(run, env=whose)
    if not isinstance(bot, ExportBot):
        raise SparringError(f"{run} holds no export. Pass a run's folder, or one checkpoint.")
    return bot


def check_target(to: str | os.PathLike[str], files: Mapping[str, bytes] | None = None) -> Path:
    """Raises unless the folder can be written, and holds no other version of any of `files`."""
    folder = expand_home(to)
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not nearest.is_dir():
        raise SparringError(f"{nearest} is a file. Pass a folder to --to.")
    # In a run it would hide every later model, and in a checkpoint it would break the checksums.
    run = RunFolder(folder)
    if run.kept_steps() or any((each / MANIFEST).exists() for each in (folder, run.best)):
        raise SparringError(f"{folder} is a run or a checkpoint. Pass a new folder to --to.")
    for name, contents in (files or {}).items():
        if (folder / name).exists() and (folder / name).read_bytes() != contents:
            raise SparringError(
                f"{folder} already holds another policy. Use a new folder, or --overwrite."
            )
    return folder


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """None takes its place until all have been written."""
    with contextlib.ExitStack() as stack:
        for name, contents in files.items():
            stack.enter_context(replacing(folder / name)).write_bytes(contents)
