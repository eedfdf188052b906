"""What every stored format shares: a name, a version and limits. This module runs on Python 3.7.

docs/formats.md lists the formats, and tests/formats/ holds each one to its fixture.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envs.errors import SparringError

MB = 1 << 20
#: The limit on nested lists and objects, so that no code that walks them runs out of stack.
MAX_DEPTH = 64
#: Counts and amounts stay below this, where a float still holds every whole number.
MAX_NUMBER = 2**53


class Damaged(SparringError):
    """A stored file is missing or corrupt. The caller adds the fix to the message."""


class TooNew(SparringError):
    """A later release wrote the file. It is not damaged, so nothing may replace or move it."""


@dataclass(frozen=True)
class Format:
    name: str
    #: The version that this release writes. It reads every version up to it.
    version: int
    #: The size limit of the JSON file that `read` opens.
    max_bytes: int = 16 * MB

    @property
    def stamp(self) -> dict[str, Any]:
        """The first keys of a JSON object in this format."""
        return {"format": self.name, "version": self.version}

    def check(self, version: object, source: object) -> None:
        if type(version) is not int or version < 1:
            raise Damaged(f"{source} has no {self.name} format version")
        if version > self.version:
            raise TooNew(
                f"{source} has {self.name} format version {version}, and this release reads up to "
                f"{self.version}. Upgrade sparring-rl."
            )

    def parse(self, data: bytes | str, source: object) -> dict[str, Any]:
        """The JSON object that starts with this format's stamp."""
        try:
            record = json.loads(data)
        except (ValueError, RecursionError):
            raise Damaged(f"{source} is not valid JSON") from None
        if not isinstance(record, dict) or record.get("format") != self.name:
            raise Damaged(f"{source} is not a {self.name} file")
        self.check(record.get("version"), source)
        if is_too_deep(record):
            raise Damaged(f"{source} is nested over {MAX_DEPTH} deep")
        return record

    def read(self, path: Path) -> dict[str, Any]:
        return self.parse(read_file(path, self.max_bytes), path)


def read_file(path: Path, max_bytes: int) -> bytes:
    """A pipe or a device might never end, so it counts as missing."""
    if not path.is_file():
        raise Damaged(f"{path} is missing")
    if path.stat().st_size > max_bytes:
        raise Damaged(f"{path} is over its limit of {max_bytes // MB:,} MB")
    return path.read_bytes()


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [each for each in level if isinstance(each, (dict, list))]
        if not level:
            return False
        level = [v for each in level for v in (each.values() if isinstance(each, dict) else each)]
    return True
