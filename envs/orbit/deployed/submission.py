"""Opens the player that an unpacked submission holds."""

from __future__ import annotations

import json
from pathlib import Path

from .network import FILES, Network
from .player import Player, PolicyPlayer
from .search import Search, SearchPlayer
from .session import Session

VERSION = 1
MANIFEST, LIBRARY = "submission.json", "libsparring_orbit.so"


def open_submission(folder: Path) -> Player:
    manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    if manifest["version"] != VERSION:
        raise ValueError(f"{folder / MANIFEST} is not of version {VERSION}. Export it again.")
    try:
        session = Session(folder / LIBRARY)
    except OSError as error:
        raise OSError(
            f"The submission needs Linux on x86-64 with glibc {manifest['glibc']} or newer, and "
            f"its library did not load here ({error}). Export it on a system like this one."
        ) from None
    loaded = {
        name: Network({file: (folder / name / file).read_bytes() for file in FILES})
        for name in set(manifest["policies"].values())
    }
    networks = {int(players): loaded[name] for players, name in manifest["policies"].items()}
    if search := manifest["search"]:
        return SearchPlayer(session, networks, Search(**search))
    return PolicyPlayer(session, networks)
