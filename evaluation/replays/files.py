"""Replays to and from files."""

from __future__ import annotations

import codecs
import gzip
import os
import re
import zlib
from pathlib import Path

from envs.errors import SparringError
from envs.paths import expand_home
from envs.records import GZIP_MAGIC
from envs.stored import MB, Damaged
from evaluation.replays import schema
from evaluation.replays.replay import Replay
from evaluation.replays.schema import FORMAT, fit_name

PAGES, ANIMATIONS, PLAIN = (".html", ".htm"), (".gif",), (".json", ".jsonl")
#: What people may hope for, and would be given a replay under a misleading name.
NOT_WRITTEN = (".mp4", ".webm", ".avi", ".mov", ".mkv", ".png", ".jpg", ".webp", ".svg")
LINE = re.compile(rb"\S[^\r\n]*")
GZIP_WINDOW = 16 + zlib.MAX_WBITS
#: Level 9 takes several times as long, for a few percent.
COMPRESSION = 6


def load_replay(path: str | os.PathLike[str]) -> Replay:
    """Reads a replay. It needs no env, and runs nothing that the file names."""
    file = _as_path(path)
    try:
        if file.exists() and not file.is_file():
            raise SparringError(f"{path} is not a file. Pass one that --record wrote.")
        with file.open("rb") as stream:
            data = stream.read(min(file.stat().st_size, schema.MAX_BYTES) + 1)
    except OSError as error:
        raise SparringError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return parse_replay(data, str(path))


def parse_replay(data: bytes, origin: str = "The file") -> Replay:
    """A file's contents, gzipped or not. Anything but a whole replay raises SparringError."""
    lines = (found[0] for found in LINE.finditer(_unpacked(data, origin)))
    first, number = next(lines, b"").removeprefix(codecs.BOM_UTF8), 1
    _check_stamp(first, origin)
    try:
        replay = Replay(first)
        for line in lines:
            number += 1
            replay.add(line)
    except (ValueError, RecursionError) as error:
        raise _damaged(origin, f"line {number}: {fit_name(error)}") from None
    if replay.ending is None:
        raise _damaged(origin, "it has no ending")
    return replay


def _unpacked(data: bytes, origin: str) -> bytes:
    is_whole = True
    if len(data) <= schema.MAX_BYTES and data.startswith(GZIP_MAGIC):
        stream = zlib.decompressobj(GZIP_WINDOW)
        try:
            data = stream.decompress(data, schema.MAX_BYTES + 1)
        except zlib.error:
            raise _damaged(origin, "it does not unpack") from None
        is_whole = stream.eof
    if len(data) > schema.MAX_BYTES:
        # A later version may allow more, and its name is then the better reason.
        _check_stamp(data[: schema.MAX_SUMMARY_LENGTH].partition(b"\n")[0], origin)
        raise SparringError(
            f"{origin} holds over {schema.MAX_BYTES // MB} MB, which no replay does. "
            "Check the path."
        )
    if not is_whole:
        raise _damaged(origin, "it is cut off")
    return data


def _check_stamp(line: bytes, origin: str) -> None:
    try:
        FORMAT.parse(line[: schema.MAX_SUMMARY_LENGTH], origin)
    except Damaged:
        raise SparringError(
            f"{origin} is not a Sparring replay. Pass a file that --record wrote."
        ) from None


def _damaged(origin: str, cause: str) -> SparringError:
    return SparringError(f"{origin} is a damaged replay ({cause}). Copy or record it again.")


def _as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise SparringError(f"{path!r} is not a path. Pass one such as 'game.replay'.")
    return expand_home(path)


def check_target(path: str | os.PathLike[str], flag: str) -> Path:
    """Before a game is played, so that a slip in the path costs nothing."""
    from evaluation.command import check_output

    file = _as_path(path)
    if file.suffix.lower() in NOT_WRITTEN:
        raise SparringError(f"{flag} cannot be a {file.suffix} file. Use .replay, .html or .gif.")
    check_output(file, flag)
    return file


def packed(replay: Replay) -> bytes:
    return gzip.compress(replay.as_bytes(), COMPRESSION, mtime=0)


def save_replay(replay: Replay, path: str | os.PathLike[str]) -> Path:
    file = check_target(path, "the path")
    contents = _contents(replay, file.suffix.lower())
    # An older file of this name stays whole until the new one is.
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.exists() and not file.is_file():
            file.write_bytes(contents)
        else:
            draft.write_bytes(contents)
            draft.replace(file)
    except OSError as error:
        raise SparringError(f"Cannot write {file}: {error.strerror}. Try another path.") from None
    finally:
        if draft.exists():
            draft.unlink()
    return file


def _contents(replay: Replay, suffix: str) -> bytes:
    if suffix in PAGES:
        from evaluation.replays.pages import page_of

        return page_of(replay).encode()
    if suffix in ANIMATIONS:
        from evaluation.replays.animation import animate

        return animate(replay)
    return replay.as_bytes() if suffix in PLAIN else packed(replay)
