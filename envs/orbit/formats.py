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
from envs.orbit import ENV_IDS, SHORTLIST_IDS
from envs.orbit.agents import checked_search, reward_of, takes_search_options
from envs.orbit.deployed.submission import LIBRARY, MANIFEST, RUNTIME_FOLDER, VERSION
from envs.orbit.kaggle_libraries import onnx_runtime, orbit_library
from envs.orbit.players import by_players, check_policy, is_wide, load_policy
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
        **options: The search's. With `budget=0` the policy plays alone, and so by default does one
            that has memory or the shortlist layout.
    """
    search = checked_search(**options)
    check_policy(policy, "The policy")
    playing, wide = by_players(policy), is_wide(policy.spec)
    if four_player is not None:
        env_id = (ENV_IDS if wide else SHORTLIST_IDS)[4]
        playing = playing | {4: load_policy(str(four_player), env_id).policy}
        if is_wide(playing[4].spec) != wide:
            raise SparringError(
                f"{four_player} was trained on {playing[4].meta['env_id']}, and the policy on "
                f"{policy.meta['env_id']}. A submission has one layout: use a model of {env_id}."
            )
    names = {2: "policy.onnx", 4: "policy.onnx" if playing[4] is playing[2] else "four_player.onnx"}
    policies = {names[players]: each for players, each in playing.items()}
    by_default = wide and not any(each.meta.get("memory_size") for each in policies.values())
    searches = (by_default or options) and search.budget
    for each in policies.values() if searches else ():
        each.refuse_memory("The search")
    manifest = {
        "version": VERSION,
        "wide": wide,
        "policies": names,
        "rewards": {players: reward_of(each) for players, each in playing.items()},
        "models": {file: _describe(each) for file, each in policies.items()},
        "search": asdict(search) if searches else None,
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
    shape = {"sparse": policy.model.sparse, "memory_size": policy.memory_size}
    return shape | {"mean": scale["mean"], "deviation": scale["deviation"]}


def _tar(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name in sorted(files):
            member = tarfile.TarInfo(name)
            member.size = len(files[name])
            archive.addfile(member, io.BytesIO(files[name]))
    return buffer.getvalue()


FORMATS = {"kaggle": kaggle}
