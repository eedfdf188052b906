"""Opens the player that an unpacked submission holds."""

from __future__ import annotations

import json
from pathlib import Path

from .player import Player, PolicyPlayer, Search, SearchPlayer
from .runtime import Model, Runtime
from .session import Session

VERSION = 2
MANIFEST, LIBRARY, RUNTIME = "submission.json", "libsparring_orbit.so", "libonnxruntime.so"
RUNTIME_FOLDER = "onnxruntime"


def open_submission(folder: Path) -> Player:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    try:
        session = Session(folder / LIBRARY, wide=manifest["wide"])
        runtime = Runtime(folder / RUNTIME_FOLDER / RUNTIME)
    except OSError as error:
        raise OSError(
            "The submission is for Kaggle's machines, which run Linux on x86-64 with glibc 2.35, "
            f"and it does not load here ({error}). On this system, play the run's folder instead."
        ) from None
    models = {
        file: Model(runtime, (folder / file).read_bytes(), **about)
        for file, about in manifest["models"].items()
    }
    networks = {int(players): models[file] for players, file in manifest["policies"].items()}
    if search := manifest["search"]:
        rewards = {int(players): weights for players, weights in manifest["rewards"].items()}
        return SearchPlayer(session, networks, Search(**search), rewards=rewards)
    return PolicyPlayer(session, networks)
