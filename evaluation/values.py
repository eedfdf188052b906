"""Values as people type them: counts, durations, KEY=VALUE options and TOML files."""

from __future__ import annotations

import codecs
import math
import os
import pkgutil
import re
import tomllib
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any

from envs.errors import SparringError, one_line
from envs.paths import expand_home
from envs.registry import ENTRIES

NUMBER = r"(\d+(?:_\d+)*(?:\.\d*)?|\.\d+)(e[+-]?\d{1,2})?"
# A small m is minutes, so it is never a million.
MULTIPLIERS = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "G": 10**9}
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
DURATION_PART = re.compile(rf"{NUMBER}\s*([smhd])\s*")
#: In characters. Python will not print a number of thousands of digits, even in an error.
MAX_COUNT_LENGTH = 100
MAX_TOML_BYTES = 1 << 20
# Text pasted from a web page brings no-break spaces. Those in strings and comments stay.
ODD_SPACE = re.compile(
    r"""("{3}[\s\S]*?"{3}|'{3}[\s\S]*?'{3}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#.*)|[^\S\n\t ]"""
)


def parse_count(value: object, name: str) -> int:
    """A whole number of zero or more: 1000000, 1_000_000, 1e6 or 1M."""
    text = str(value).strip().replace("E", "e")
    if len(text) <= MAX_COUNT_LENGTH and (match := re.fullmatch(rf"{NUMBER}\s*([kKMBG]?)", text)):
        count = Decimal(match[1] + (match[2] or "")) * MULTIPLIERS[match[3]]
        if count == count.to_integral_value():
            return int(count)
    raise SparringError(f"{name} is {value!r}, not a count. Write it as 1_000_000, 1e6 or 1M.")


def is_duration(value: object) -> bool:
    """Whether `value` is text with a unit of time, as against a count."""
    return bool(re.fullmatch(f"(?:{DURATION_PART.pattern})+", str(value).strip()))


def parse_duration(value: object, name: str) -> float:
    """Seconds, from 90s, 10m, 2h, 1h30m or a bare number of seconds."""
    text = str(value).strip()
    if re.fullmatch(NUMBER, text):
        text += "s"
    if is_duration(text):
        parts = DURATION_PART.findall(text)
        seconds = sum(float(number + power) * SECONDS[unit] for number, power, unit in parts)
        if math.isfinite(seconds):
            return seconds
    raise SparringError(f"{name} is {value!r}, not a duration. Write it as 90s, 10m or 2h.")


def parse_env_args(pairs: Iterable[str], flag: str = "--env-arg") -> dict[str, Any]:
    """Options from KEY=VALUE flags. A value is TOML (5, true, [0, 20], {hp=2}), or else text."""
    options = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals):
            raise SparringError(f"{flag} {pair!r} is not KEY=VALUE. Write it as ascension=5.")
        options[key] = _read_option(key, text)
    return options


def _read_option(key: str, text: str) -> Any:
    if key == "max_decisions":
        return parse_count(text, key)
    if any(key in entry.text_options for entry in ENTRIES.values()):
        return text.strip("\"'")
    return _toml_or_text(text)


def _toml_or_text(text: str) -> Any:
    for spelling in (text, f"[{text}]", {"True": "true", "False": "false"}.get(text, "")):
        try:
            return tomllib.loads(f"value = {spelling}")["value"]
        except (ValueError, RecursionError):
            continue
    return text


def find_env(name: str | None) -> Any:
    """An id as it is, or the function that `module:function` names."""
    if name is None or ":" not in name:
        return name
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise SparringError(
            f"Cannot load --env {name}: {one_line(error)}. Write it as my_module:build_env."
        ) from error


def read_toml(path: str | Path) -> dict[str, Any]:
    """Reads a TOML file, whichever editor saved it."""
    if not isinstance(path, str | os.PathLike):
        raise SparringError(f"{path!r} is not a path. Pass the path of a TOML file.")
    try:
        with expand_home(path).open("rb") as file:
            data = file.read(MAX_TOML_BYTES + 1)
    except OSError as error:
        raise SparringError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > MAX_TOML_BYTES:
        raise SparringError(f"{path} is over 1 MB, too large for settings. Check the path.")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
        text = ODD_SPACE.sub(lambda found: found[1] or " ", re.sub(r"\r\n?", "\n", text))
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise SparringError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise SparringError(f"{path} is not valid TOML: {error}. Correct that line.") from None
