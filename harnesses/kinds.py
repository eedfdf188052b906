"""The kinds of value that a flag, a keyword or a key of a file takes. Runs on Python 3.7."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any

from harnesses.errors import SparringError, unknown

NUMBER = r"(\d+(?:_\d+)*(?:\.\d*)?|\.\d+)(e[+-]?\d{1,2})?"
# A small m is minutes, so it is never a million.
MULTIPLIERS = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "G": 10**9}
UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
DURATION_PART = re.compile(rf"{NUMBER}\s*([smhd])\s*")
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
#: In characters. Python will not print a number of thousands of digits, even in an error.
MAX_COUNT_LENGTH = 100
MAX_COUNT = 2**62
#: Control characters and lone surrogates. `isprintable` would refuse a full-width space too.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True)
class Kind:
    #: What `--help` shows after the flag. A kind with none has no flag.
    metavar: str
    #: (value, its name) -> the checked value. Reading a result again changes nothing.
    read: Callable[[Any, str], Any]
    #: What the flag means when no value follows. None if a value must follow.
    bare: str | None = None
    #: Whether every use of the flag counts. Otherwise the last one wins.
    repeats: bool = False
    #: (the flag's text, its name, the other flags' text by field) -> the value for `read`.
    from_flag: Callable[[Any, str, Mapping[str, str]], Any] = lambda text, name, others: text
    #: For a table: whether a name is one of its keys, so that a misplaced one gets a hint.
    has_key: Callable[[str], bool] = lambda name: False


def parse_count(value: object, name: str) -> int:
    """A whole number of zero or more: 1000000, 1_000_000, 1e6 or 1M."""
    typed = str(value).strip().replace("E", "e")
    match = len(typed) <= MAX_COUNT_LENGTH and re.fullmatch(rf"{NUMBER}\s*([kKMBG]?)", typed)
    if match:
        amount = Decimal(match[1] + (match[2] or "")) * MULTIPLIERS[match[3]]
        if amount == amount.to_integral_value():
            return int(amount)
    raise SparringError(f"{name} is {value!r}, not a count. Write it as 1_000_000, 1e6 or 1M.")


def is_duration(value: object) -> bool:
    """Whether `value` is text with a unit of time."""
    return bool(re.fullmatch(f"(?:{DURATION_PART.pattern})+", str(value).strip()))


def parse_duration(value: object, name: str) -> float:
    """Seconds, from 90s, 10m, 2h, 1h30m or a bare number of seconds."""
    typed = str(value).strip()
    if re.fullmatch(NUMBER, typed):
        typed += "s"
    if is_duration(typed):
        parts = DURATION_PART.findall(typed)
        seconds = sum(float(digits + power) * UNIT_SECONDS[unit] for digits, power, unit in parts)
        if math.isfinite(seconds):
            return seconds
    raise SparringError(f"{name} is {value!r}, not a duration. Write it as 90s, 10m or 2h.")


def parse_word(word: str) -> Any:
    """Guesses a word's type: a switch, none or null, a number, or else the text itself."""
    lowered = word.strip().lower()
    if lowered in BOOLEANS:
        return BOOLEANS[lowered]
    if lowered in ("none", "null"):
        return None
    for read in (int, float):
        with suppress(ValueError):
            return read(word)
    return word


def expand_home(path: str | os.PathLike[str]) -> Path:
    try:
        return Path(path).expanduser()
    except (RuntimeError, KeyError):  # Python 3.7 raises the second.
        raise SparringError(
            f"{path} starts in the home of a user who is not known. For your own, start with ~/."
        ) from None


def count(least: int = 1, most: int = MAX_COUNT, metavar: str = "N") -> Kind:
    def read(value: Any, name: str) -> int:
        if re.fullmatch(r"-\d+", str(value)):
            raise SparringError(f"{name} is {value}. Make it at least {least:,}.")
        amount = parse_count(value, name)
        if not least <= amount <= most:
            limit = f"at least {least:,}" if amount < least else f"at most {most:,}"
            raise SparringError(f"{name} is {amount:,}. Make it {limit}.")
        return amount

    return Kind(metavar, read)


def number(least: float = 0, most: float = math.inf, *, above: bool = False) -> Kind:
    """With `above`, `least` itself is out of range."""

    def read(value: Any, name: str) -> float:
        try:
            typed = isinstance(value, (str, Real)) and not isinstance(value, bool)
            real = float(value) if typed else math.nan
        except (ValueError, OverflowError):
            real = math.nan
        if not math.isfinite(real):
            raise SparringError(f"{name} is {value!r}, not a number. Write it as 0.5 or 3e-4.")
        if real > most:
            raise SparringError(f"{name} is {real:g}. Make it at most {most:g}.")
        if real < least or (above and real == least):
            limit = "more than" if above else "at least"
            raise SparringError(f"{name} is {real:g}. Make it {limit} {least:g}.")
        return real

    return Kind("X", read)


def choice(*names: str) -> Kind:
    def read(value: Any, name: str) -> str:
        if value not in names:
            raise unknown(name, value, names)
        return str(value)

    return Kind("|".join(names), read)


def text(metavar: str = "NAME") -> Kind:
    def read(value: Any, name: str) -> str:
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        if not isinstance(value, str) or not value.strip():
            raise SparringError(f"{name} is {value!r}. Give it as text, in quotes and not empty.")
        if CONTROL.search(value):
            raise SparringError(
                f"{name} is {value!r}, which holds a control character. Write paths with /."
            )
        return value

    return Kind(metavar, read)


def text_or_code(metavar: str) -> Kind:
    """A name or a path, or from Python a function, an agent or a module."""

    def read(value: Any, name: str) -> Any:
        plain = value is None or isinstance(value, (str, os.PathLike, Real, list, tuple, Mapping))
        return text().read(value, name) if plain else value

    return Kind(metavar, read)


def path(metavar: str = "PATH") -> Kind:
    """A `Path`, with ~ expanded."""
    return Kind(metavar, lambda value, name: expand_home(text().read(value, name)))


def output_file(metavar: str = "FILE") -> Kind:
    """A file to write. It is checked before the work, so that a mistyped path loses no result."""

    def read(value: Any, name: str) -> Path:
        file: Path = path().read(value, name)
        nearest = next(each for each in (file, *file.absolute().parents) if each.exists())
        if nearest.is_dir() == (nearest == file) or not os.access(nearest, os.W_OK):
            raise SparringError(f"Cannot write {name} {file}. Name a file in a writable folder.")
        return file

    return Kind(metavar, read)


def optional(kind: Kind, word: str = "none") -> Kind:
    """`kind`, or None, which flags and TOML spell as `word`."""

    def read(value: Any, name: str) -> Any:
        unset = value is None or (isinstance(value, str) and value.strip().lower() == word)
        return None if unset else kind.read(value, name)

    return replace(kind, read=read)


def repeated(kind: Kind) -> Kind:
    """One of `kind` or a list of them, as a tuple."""

    def read(value: Any, name: str) -> tuple[Any, ...]:
        values = value if isinstance(value, (list, tuple)) else [value]
        return tuple(kind.read(each, name) for each in values)

    return Kind(kind.metavar, read, repeats=True)


def _read_switch(value: Any, name: str) -> bool:
    switch = {**BOOLEANS, "1": True, "0": False}.get(str(value).strip().lower())
    if switch is None:
        raise SparringError(f"{name} is {value!r}. Make it true or false.")
    return switch


def _read_seconds(value: Any, name: str) -> float:
    seconds = parse_duration(value, name)
    if seconds <= 0:
        raise SparringError(f"{name} is {value!r}. Make it longer than zero.")
    return seconds


SWITCH = Kind("BOOL", _read_switch, bare="true")
SECONDS = Kind("TIME", _read_seconds)
