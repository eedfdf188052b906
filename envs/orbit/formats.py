"""`python -m training.export RUN --to DIR --format kaggle`: the submission archive."""

from __future__ import annotations

import gzip
import hashlib
import io
import json
import tarfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from envs.agents.exported import ExportedPolicy
from envs.errors import SparringError
from envs.orbit.agents import checked_search, reward_of, takes_search_options
from envs.orbit.deployed.submission import LIBRARY, MANIFEST, RUNTIME_FOLDER, VERSION
from envs.orbit.kaggle import FOUR_PLAYER, check_policy, load_policy
from envs.orbit.kaggle_libraries import onnx_runtime, orbit_library
from harnesses.kaggle import ARCHIVE_FILE, MAIN_FILE

ROOT = Path(__file__).parents[1]
#: The modules that a submission carries, from `envs`. Its packages are left empty.
CARRIED = ("library.py", "orbit/deployed/*.py")
PACKAGES = ("__init__.py", "orbit/__init__.py")
MAX_ARCHIVE_BYTES = 100 << 20
#: Level 9 takes several times as long over ONNX Runtime's 35 MB, for a few percent.
COMPRESSION = 6

# Kaggle runs this text with no `__file__`, can import from its folder only while it does so, and
# then calls the last callable that it defined.
MAIN = '''"""An Orbit Wars agent, exported by Sparring."""

import importlib
import pathlib
import sys

FOLDER = pathlib.Path(sys._getframe().f_code.co_filename).resolve().parent
PACKAGE = "{package}"

importlib.invalidate_caches()
sys.path.insert(0, str(FOLDER))
try:
    submission = importlib.import_module(PACKAGE + ".orbit.deployed.submission")
finally:
    sys.path.remove(str(FOLDER))
player = submission.open_submission(FOLDER / PACKAGE)


def agent(observation, configuration=None):
    return player(observation, configuration)
'''


@takes_search_options
def kaggle(
    policy: ExportedPolicy,
    four_player: str | None = None,
    library: str | None = None,
    runtime: str | None = None,
    **options: Any,
) -> dict[str, bytes]:
    """The archive, by its file's name. The same inputs give the same bytes.

    Args:
        policy: What it plays.
        four_player: A run whose policy plays the four-player games instead.
        library: The path of our C library, built from this same source for Kaggle's machines.
        runtime: The path of an onnxruntime wheel for Kaggle's machines, to save downloading one.
        **options: The search's. With none, or with `budget=0`, the policy plays alone.
    """
    search = checked_search(**options)
    check_policy(policy, "The policy")
    policies = {"policy.onnx": policy}
    if four_player is not None:
        policies["four_player.onnx"] = load_policy(str(four_player), FOUR_PLAYER).policy
    by_players = {"2": "policy.onnx", "4": [*policies][-1]}
    manifest = {
        "version": VERSION,
        "policies": by_players,
        "rewards": {players: reward_of(policies[file]) for players, file in by_players.items()},
        "models": {file: _describe(each) for file, each in policies.items()},
        "search": asdict(search) if options and search.budget else None,
    }
    files = {file: each.model.data for file, each in policies.items()}
    files[MANIFEST] = json.dumps(manifest, indent=2).encode()
    files[LIBRARY] = orbit_library(library)
    files |= {f"{RUNTIME_FOLDER}/{name}": data for name, data in onnx_runtime(runtime).items()}
    files |= dict.fromkeys(PACKAGES, b"")
    for path in (path for pattern in CARRIED for path in ROOT.glob(pattern)):
        files[path.relative_to(ROOT).as_posix()] = path.read_bytes()
    # Named for its contents, so that two submissions in one process never share a module.
    package = f"sparring_{hashlib.sha256(_tar(files)).hexdigest()[:12]}"
    files = {f"{package}/{name}": contents for name, contents in files.items()}
    files[MAIN_FILE] = MAIN.format(package=package).encode()
    archive = gzip.compress(_tar(files), COMPRESSION, mtime=0)
    if len(archive) > MAX_ARCHIVE_BYTES:
        raise SparringError("The archive would pass Kaggle's 100 MiB. Train a smaller network.")
    return {ARCHIVE_FILE: archive}


def _describe(policy: ExportedPolicy) -> dict[str, Any]:
    """The keywords of `deployed.runtime.Model`."""
    scale = policy.meta.get("returns") or {"mean": 0, "deviation": 1}
    return {"sparse": policy.model.sparse, "mean": scale["mean"], "deviation": scale["deviation"]}


def _tar(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name in sorted(files):
            member = tarfile.TarInfo(name)
            member.size = len(files[name])
            archive.addfile(member, io.BytesIO(files[name]))
    return buffer.getvalue()


FORMATS = {"kaggle": kaggle}
