"""The names in a run's folder that both its trainer and its readers know."""

from __future__ import annotations

import re
from pathlib import Path

from envs.stored import Format

RUN_FORMAT = Format("sparring-run", 2)
SETTINGS, METRICS = "settings.json", "metrics.jsonl"
#: The policy that a fine-tuned run began with.
START = "start"
#: With `seeds`, each run's folder is this and then its seed.
SEED = "seed-"


def numbered_folders(folder: Path, prefix: str = "") -> list[Path]:
    """Those in `folder` whose names are `prefix` and a number, the lowest first."""
    named = re.compile(rf"{re.escape(prefix)}(0|[1-9][0-9]*)")
    found = (each for each in folder.glob("*") if named.fullmatch(each.name) and each.is_dir())
    return sorted(found, key=lambda each: int(each.name.removeprefix(prefix)))
