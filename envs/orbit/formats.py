"""`python -m training.export RUN --to DIR --format kaggle`: the submission archive."""

from __future__ import annotations

import gzip
import hashlib
import io
import json
import re
import tarfile
import warnings
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from envs.agents.exported import ExportedPolicy
from envs.errors import SparringError
from envs.library import find_library
from envs.orbit.agents import checked_search, takes_search_options
from envs.orbit.deployed.submission import LIBRARY, MANIFEST, VERSION
from envs.orbit.kaggle import FOUR_PLAYER, check_policy, load_policy
from envs.paths import expand_home
from harnesses.kaggle import ARCHIVE_FILE, MAIN_FILE

ROOT = Path(__file__).parents[1]
#: The modules that a submission carries, from `envs`. Its packages are left empty.
CARRIED = (
    "library.py",
    "agents/interpreter.py",
    "agents/operations.py",
    "agents/costs.py",
    "orbit/deployed/*.py",
)
PACKAGES = ("__init__.py", "agents/__init__.py", "orbit/__init__.py")
#: The start of a 64-bit little-endian ELF file, and where one says that it is for x86-64.
ELF_MAGIC, ELF_MACHINE, X86_64 = b"\x7fELF\x02\x01", slice(18, 20), b"\x3e\x00"
#: Ubuntu 22.04's. A library that needs a newer one may not load on Kaggle's machines.
SAFE_GLIBC = (2, 35)
MAX_ARCHIVE = 100 << 20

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
    **options: Any,
) -> dict[str, bytes]:
    """The archive, by its file's name. The same inputs give the same bytes.

    Args:
        policy: What it plays.
        four_player: A run whose policy plays the four-player games instead.
        library: The path of a library that was built on Linux x86-64 from this same source.
        **options: The search's. With `budget=0` the policy plays alone.
    """
    search = checked_search(**options)
    check_policy(policy, "The policy")
    policies = {"2": "policy", "4": "policy"}
    files = {f"policy/{name}": contents for name, contents in policy.files.items()}
    if four_player is not None:
        policies["4"] = "four_player"
        other = load_policy(str(four_player), FOUR_PLAYER)
        files |= {f"four_player/{name}": contents for name, contents in other.files.items()}
    files[LIBRARY] = _read_library(library)
    manifest = {"version": VERSION, "policies": policies, "glibc": _check_glibc(files[LIBRARY])}
    manifest["search"] = asdict(search) if search.budget else None
    files[MANIFEST] = json.dumps(manifest, indent=2).encode()
    files |= dict.fromkeys(PACKAGES, b"")
    for pattern in CARRIED:
        files |= {
            path.relative_to(ROOT).as_posix(): path.read_bytes() for path in ROOT.glob(pattern)
        }
    # Named for its contents, so that two submissions in one process never share a module.
    package = f"sparring_{hashlib.sha256(_tar(files)).hexdigest()[:12]}"
    files = {f"{package}/{name}": contents for name, contents in files.items()}
    files[MAIN_FILE] = MAIN.format(package=package).encode()
    archive = gzip.compress(_tar(files), mtime=0)
    if len(archive) > MAX_ARCHIVE:
        raise SparringError("The archive would pass Kaggle's 100 MiB. Train a smaller network.")
    return {ARCHIVE_FILE: archive}


def _read_library(given: str | None) -> bytes:
    path = find_library("orbit") if given is None else expand_home(str(given))
    try:
        contents = path.read_bytes()
    except OSError as error:
        raise SparringError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    is_native = contents.startswith(ELF_MAGIC) and contents[ELF_MACHINE] == X86_64
    if not (is_native and b"GLIBC_" in contents and b"orbit_read" in contents):
        raise SparringError(
            f"Kaggle runs Linux on x86-64 with glibc, and {path} is not Sparring's library for "
            f"that. Export on such a machine or in such a container, or build {LIBRARY} there and "
            "add --format-arg library=PATH."
        )
    return contents


def _check_glibc(library: bytes) -> str:
    """The oldest glibc that can load it."""
    needed = max((int(a), int(b)) for a, b in re.findall(rb"GLIBC_(\d+)\.(\d+)", library))
    version = ".".join(map(str, needed))
    if needed > SAFE_GLIBC:
        warnings.warn(
            f"The library needs glibc {version}, which Kaggle's machines may lack. To be safe, "
            "export on an older Linux, such as Ubuntu 22.04.",
            stacklevel=3,
        )
    return version


def _tar(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name in sorted(files):
            member = tarfile.TarInfo(name)
            member.size = len(files[name])
            archive.addfile(member, io.BytesIO(files[name]))
    return buffer.getvalue()


FORMATS = {"kaggle": kaggle}
