"""The kinds of value that a setting takes, read alike from a keyword, a flag or a file."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from envs.errors import SparringError, unknown
from evaluation.values import is_duration, parse_count, parse_duration

SWITCH_WORDS = {"true": True, "yes": True, "on": True, "1": True}
SWITCH_WORDS |= {"false": False, "no": False, "off": False, "0": False}
MAX_COUNT = 2**62
#: With lone surrogates, which no file can hold. `isprintable` would refuse a full-width space too.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True)
class Kind:
    #: What `--help` shows after the flag.
    metavar: str
    #: (value, the setting's name) -> the checked value. Reading a result again changes nothing.
    read: Callable[[Any, str], Any]
    #: What its flag means when no value follows. None where one must.
    bare: str | None = None
    #: Whether its flag may be given many times, for a list of values.
    repeats: bool = False


def count(least: int = 1, most: int = MAX_COUNT) -> Kind:
    def read(value: Any, name: str) -> int:
        number = parse_count(value, name)
        if not least <= number <= most:
            limit = f"at least {least:,}" if number < least else f"at most {most:,}"
            raise SparringError(f"{name} is {number:,}. Make it {limit}.")
        return number

    return Kind("N", read)


def number(least: float = 0, most: float = math.inf, *, above: bool = False) -> Kind:
    """With `above`, `least` itself is out of range."""

    def read(value: Any, name: str) -> float:
        try:
            typed = isinstance(value, str | Real) and not isinstance(value, bool)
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
        plain = isinstance(value, str | os.PathLike | Real | list | tuple | Mapping | None)
        return text().read(value, name) if plain else value

    return Kind(metavar, read)


def optional(kind: Kind, word: str = "none") -> Kind:
    """`kind`, or None, which flags and TOML spell as `word`."""

    def read(value: Any, name: str) -> Any:
        unset = value is None or (isinstance(value, str) and value.strip().lower() == word)
        return None if unset else kind.read(value, name)

    return Kind(kind.metavar, read, kind.bare)


def repeated(kind: Kind) -> Kind:
    """One of `kind` or a list of them, as a tuple."""

    def read(value: Any, name: str) -> tuple[Any, ...]:
        values = value if isinstance(value, list | tuple) else [value]
        return tuple(kind.read(each, name) for each in values)

    return Kind(kind.metavar, read, repeats=True)


def _read_switch(value: Any, name: str) -> bool:
    word = str(value).strip().lower()
    if word not in SWITCH_WORDS:
        raise SparringError(f"{name} is {value!r}. Make it true or false.")
    return SWITCH_WORDS[word]


def _read_seconds(value: Any, name: str) -> float:
    seconds = parse_duration(value, name)
    if seconds <= 0:
        raise SparringError(f"{name} is {value!r}. Make it longer than zero.")
    return seconds


def _read_interval(value: Any, name: str) -> int | str:
    """Steps as a number, or a duration as text."""
    if is_duration(value):
        _read_seconds(value, name)
        return str(value).strip()
    try:
        return count().read(value, name)
    except SparringError:
        raise SparringError(
            f"{name} is {value!r}. Give steps, such as 500k or 2M, or a time, such as 90s or 10m."
        ) from None


def _read_device(value: Any, name: str) -> str:
    device = str(value).strip().lower()
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise unknown(name, value, ("auto", "cpu", "cuda", "cuda:1", "mps"))
    return device


def _read_options(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise SparringError(f"{name} is {value!r}. Give options by name, as {{ascension = 5}}.")
    return dict(value)


def _read_verbosity(value: Any, name: str) -> int:
    return int(value) if isinstance(value, bool) else int(count(0, 2).read(value, name))


def _read_callbacks(value: Any, name: str) -> tuple[Any, ...]:
    callbacks = tuple(value) if isinstance(value, list | tuple) else (value,)
    for callback in callbacks:
        if isinstance(callback, type) or not hasattr(callback, "init_callback"):
            raise SparringError(
                f"{name} holds {callback!r}. Pass instances of SB3's BaseCallback, from Python."
            )
    return callbacks


SWITCH = Kind("BOOL", _read_switch, bare="true")
SECONDS = Kind("TIME", _read_seconds)
INTERVAL = Kind("N|TIME", _read_interval)
DEVICE = Kind("DEVICE", _read_device)
OPTIONS = Kind("KEY=VALUE", _read_options)
VERBOSITY = Kind("0|1|2", _read_verbosity)
CALLBACKS = Kind("", _read_callbacks)
