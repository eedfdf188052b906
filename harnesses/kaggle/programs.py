"""Someone's `main.py` or submission archive, played in a process of its own."""

from __future__ import annotations

import gzip
import json
import os
import shutil
import sys
import tarfile
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from harnesses.child import Child, readable
from harnesses.errors import SparringError, Violation, one_line
from harnesses.kaggle import MAIN_FILE
from harnesses.kaggle.turns import OVERAGE_SECONDS, TURN_SECONDS, Competitor
from harnesses.launch import Launch
from harnesses.programs import Fault, Patience, bot_variables, how_it_ended

HOST = Path(__file__).with_name("host.py")
#: Kaggle takes archives of 100 MiB. These bound what one may unpack to.
MAX_BYTES, MAX_FILES = 2 << 30, 100_000
#: The time for Python to start and import Kaggle's package, which the agent is not charged.
STARTUP_SECONDS = 120.0
#: The time for a turn's messages to pass, on top of what the agent itself is allowed.
GRACE_SECONDS = 2.0
POLL_SECONDS = 0.02
DAMAGE = (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile)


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


class Host:
    """Plays an agent's games one after another, each in a fresh process, as on Kaggle."""

    def __init__(self, path: Path, patience: Patience) -> None:
        self._main, self._folder, self._patience = path.resolve(), None, patience
        if path.suffix.lower() != ".py":
            self._folder = tempfile.TemporaryDirectory(
                prefix="submission-", ignore_cleanup_errors=True
            )
            unpack(path, Path(self._folder.name))
            self._main = Path(self._folder.name, MAIN_FILE)
        words = (sys.executable, "-B", "-P", str(HOST), str(self._main))
        folder, variables = self._main.parent, bot_variables()
        self._launch = Launch(str(path), words, folder, variables, STARTUP_SECONDS, 0)
        self._child, self._is_playing, self._is_closed = Child(self._launch), False, False
        self.new_game(0)

    @property
    def ended(self) -> bool:
        return self._child.ended

    def new_game(self, seed: int, overage: float | None = None) -> None:
        """`seed` is for the agent's own random choices."""
        self._seed, self._is_new = seed, True
        self.competitor = Competitor(self._move, OVERAGE_SECONDS if overage is None else overage)

    def close(self) -> None:
        self._is_closed = True
        self._child.end()
        if self._folder:
            self._folder.cleanup()

    def _move(self, observation: dict[str, Any]) -> tuple[Any, float]:
        task = "start" if self._is_new else "turn"
        if self._is_new:
            self._get_ready()
        self._child.send(json.dumps([self._seed, observation]).encode() + b"\n")
        allowed = TURN_SECONDS + observation["remainingOverageTime"]
        reply = self._patience.wait(task, allowed + GRACE_SECONDS, self._reply)
        if "error" in reply and reply["seconds"] <= allowed:
            cause = reply["error"].replace(f"{self._main.parent}{os.sep}", "")
            raise Fault(f"raised {cause}", reply["seconds"])
        return reply.get("action"), reply["seconds"]

    def _get_ready(self) -> None:
        was_playing, self._is_playing, self._is_new = self._is_playing, True, False
        if was_playing:
            if not self.ended:
                self._child.send(b"null\n")
                with suppress(Fault):  # It cannot fork, or the last game's agent broke it.
                    self._reply(GRACE_SECONDS)
                    return
            if not self._is_closed:
                self._child = Child(self._launch)
        try:
            self._reply(STARTUP_SECONDS)
        except Fault as error:
            raise SparringError(
                f"Kaggle's loader did not start: it {error}. Install kaggle-environments again."
            ) from None

    def _reply(self, seconds: float) -> dict[str, Any]:
        child, start = self._child, time.monotonic()
        try:
            while (line := child.take_line()) is None:
                child.send()
                if readable([child.stdout.fileno()], POLL_SECONDS):
                    child.read()
                elif (waited := time.monotonic() - start) > seconds:
                    child.end()
                    raise Fault(f"timed out: it gave no answer in {seconds:.3g} s", waited)
            return json.loads(line)
        except (Violation, ValueError, OSError):
            code = child.process.poll()
            child.end()
            if code is None:
                raise Fault("gave an answer that cannot be read") from None
            raise Fault(": ".join([how_it_ended(code), *child.log()[-1:]])) from None
