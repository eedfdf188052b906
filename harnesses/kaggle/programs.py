"""Someone's `main.py` or submission archive, played in a process of its own."""

from __future__ import annotations

import gzip
import json
import os
import shutil
import signal
import sys
import tarfile
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from harnesses.child import Child, readable
from harnesses.errors import SparringError, Violation, one_line
from harnesses.kaggle import MAIN_FILE
from harnesses.kaggle.turns import TURN_SECONDS, Forfeit, Mover
from harnesses.launch import Launch

HOST = Path(__file__).with_name("host.py")
#: Kaggle takes archives of 100 MiB. These bound what one may unpack to.
MAX_BYTES, MAX_FILES = 2 << 30, 100_000
#: The time for Python to start and import Kaggle's package, which the agent is not charged.
STARTUP_SECONDS = 120.0
#: The time for a turn's messages to pass, on top of what the agent itself is allowed.
GRACE_SECONDS = 2.0
POLL_SECONDS = 0.02
DAMAGE = (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile)
#: The only environment variables that an agent inherits, since others may hold the user's tokens.
#: They say where Python and its packages are, and how much of the machine it may use.
INHERITED_VARIABLES = (
    *("PATH", "HOME", "TMPDIR", "LANG", "LC_ALL", "LC_CTYPE"),
    *("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    *("SYSTEMROOT", "TEMP", "TMP", "USERPROFILE", "APPDATA"),
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "CUDA_VISIBLE_DEVICES"),
)


def check_file(path: Path) -> None:
    """Refuses a missing file or a bad archive, without running any of its code."""
    if not path.is_file():
        raise SparringError(f"There is no agent file at {path}. Check the path.")
    if path.suffix.lower() != ".py":
        with _opened(path) as archive:
            _files_in(archive, path)


def unpack(path: Path, folder: Path) -> None:
    """Writes an archive's plain files under `folder`, and nothing anywhere else."""
    with _opened(path) as archive:
        for name, member in _files_in(archive, path).items():
            target = folder.joinpath(*name.parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            source = archive.extractfile(member)
            assert source is not None
            with source, target.open("wb") as file:
                shutil.copyfileobj(source, file)
            target.chmod(0o755 if member.mode & 0o100 else 0o644)


@contextmanager
def _opened(path: Path) -> Iterator[tarfile.TarFile]:
    try:
        with tarfile.open(path) as archive:
            yield archive
    except DAMAGE:
        raise SparringError(f"{path} is not a whole tar archive. Copy or make it again.") from None
    except OSError as error:
        raise SparringError(f"Cannot unpack {path}: {one_line(error)}. Check the file.") from None


def _files_in(archive: tarfile.TarFile, path: Path) -> dict[PurePosixPath, tarfile.TarInfo]:
    files, size = {}, 0
    for count, member in enumerate(archive):
        # Read as Windows reads it, a name shows every escape from the folder on any system.
        strict = PureWindowsPath(member.name)
        if strict.anchor or ".." in strict.parts or not (member.isfile() or member.isdir()):
            raise SparringError(
                f"{path} holds {member.name!r:.80}, which is a link, a device or a path outside "
                "the archive. Pack plain files only."
            )
        size += member.size
        if size > MAX_BYTES or count >= MAX_FILES:
            raise SparringError(f"{path} unpacks to over 2 GB or 100,000 files. Pack less.")
        if member.isfile():
            files[PurePosixPath(member.name)] = member
    if PurePosixPath(MAIN_FILE) not in files:
        raise SparringError(
            f"{path} has no {MAIN_FILE} at its root. Pack it as: tar -czf FILE -C FOLDER ."
        )
    return files


@contextmanager
def hosted(path: Path, seed: int) -> Iterator[Mover]:
    """A fresh process for one game, as on Kaggle. `seed` is for the agent's own random choices."""
    with ExitStack() as stack:
        main = path.resolve()
        if path.suffix.lower() != ".py":
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="submission-")))
            unpack(path, folder)
            main = folder / MAIN_FILE
        words = (sys.executable, "-B", "-P", str(HOST), str(main), str(seed))
        variables = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
        # ONNX Runtime, which agents often use, reports to its makers unless it is told not to.
        variables |= {"PYTHONHASHSEED": "0", "ORT_DISABLE_TELEMETRY": "1"}
        child = Child(Launch(str(path), words, main.parent, variables, STARTUP_SECONDS, 0))
        stack.callback(child.end)
        try:
            _reply(child, STARTUP_SECONDS)
        except Forfeit as error:
            raise SparringError(
                f"Kaggle's loader did not start: it {error}. Install kaggle-environments again."
            ) from None

        def move(observation: dict[str, Any]) -> tuple[Any, float]:
            child.send(json.dumps(observation).encode() + b"\n")
            allowed = TURN_SECONDS + observation["remainingOverageTime"]
            reply = _reply(child, allowed + GRACE_SECONDS)
            if "error" in reply and reply["seconds"] <= allowed:
                cause = reply["error"].replace(f"{main.parent}{os.sep}", "")
                raise Forfeit(f"raised {cause}", reply["seconds"])
            return reply.get("action"), reply["seconds"]

        yield move


def _reply(child: Child, seconds: float) -> dict[str, Any]:
    start = time.monotonic()
    try:
        while (line := child.take_line()) is None:
            if (waited := time.monotonic() - start) > seconds:
                raise Forfeit(f"timed out: it gave no answer in {waited:.0f} s", waited)
            child.send()
            if readable([child.stdout.fileno()], POLL_SECONDS):
                child.read()
        return json.loads(line)
    except (Violation, ValueError):
        raise Forfeit(_cause_of_death(child)) from None


def _cause_of_death(child: Child) -> str:
    code = child.process.poll()
    child.end()
    if code is None:
        return "gave an answer that cannot be read"
    how = f"exited with code {code}" if code >= 0 else f"was killed ({signal.strsignal(-code)})"
    return ": ".join([how, *child.log()[-1:]])
