"""Reads JSON records from a file: one object, a list, or JSON Lines, plain or gzipped."""

from __future__ import annotations

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

from envs.errors import SparringError
from envs.stored import MB
from harnesses.kinds import expand_home

GZIP_MAGIC = b"\x1f\x8b"
#: The size limit of a line, or of a file that is one JSON value.
MAX_RECORD_BYTES = 256 * MB


def read_records(path: str | Path, errors: str = "strict") -> Iterator[dict[str, Any]]:
    """JSON Lines are read one at a time, so a file may be larger than memory.

    `errors` is for bytes that are not text, as `open` takes it.
    """
    count = 0
    try:
        with expand_home(path).open("rb") as file:
            for count, record in enumerate(_values(_text(file, errors)), 1):
                if not isinstance(record, dict):
                    raise SparringError(
                        f"{path}, record {count}, is not a JSON object. Check the path."
                    )
                yield record
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise SparringError(f"{path} is a damaged or cut-off gzip file. Copy it again.") from None
    except OSError as error:
        raise SparringError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise SparringError(f"{path} is not UTF-8 text. Pass a JSON or JSON Lines file.") from None
    except (json.JSONDecodeError, RecursionError) as error:
        cause = getattr(error, "msg", "nested too deeply")
        raise SparringError(
            f"{path}, record {count + 1}, is not valid JSON ({cause}). "
            "Check that the file is whole, and is JSON or JSON Lines."
        ) from None
    if count == 0:
        raise SparringError(f"{path} holds no records. Check the path.")


def _text(file: io.BufferedReader, errors: str) -> IO[str]:
    data: Any = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP_MAGIC) else file
    return io.TextIOWrapper(data, json.detect_encoding(data.peek(4)), errors)


def _values(text: IO[str]) -> Iterator[Any]:
    lines = (line for line in iter(partial(text.readline, MAX_RECORD_BYTES), "") if line.strip())
    first = next(lines, None)
    if first is None:
        return
    try:
        value = _parsed(first)
    except json.JSONDecodeError:
        value = _parsed(first + text.read(MAX_RECORD_BYTES - len(first)))
    yield from value if isinstance(value, list) else [value]
    yield from map(_parsed, lines)


def _parsed(text: str) -> Any:
    if len(text) >= MAX_RECORD_BYTES:
        raise json.JSONDecodeError(f"over the limit of {MAX_RECORD_BYTES // MB} MB", "", 0)
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise json.JSONDecodeError("a number is too long", "", 0) from None
