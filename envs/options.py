"""Env options as a file records them: exactly, without secrets, and never as code.

JSON's own values are stored as they are. Any other is a table with the key `python_object`:

    {"python_object": "tuple", "value": [3, 0]}          It comes back with its type.
    {"python_object": "my_reward", "digest": "1f2e3d4c"}  Withheld: it must be given again.

Version 1 of each format stored tuples, paths and NumPy values as the nearest JSON. Those files
read as they are, and `version=1` gives the form to compare them with. Runs on Python 3.7.
"""

from __future__ import annotations

import collections
import datetime
import functools
import hashlib
import json
import math
import os
import re
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from envs.fingerprints import digest, fingerprint, fingerprint_v1, name_of
from harnesses.errors import SparringError
from harnesses.redaction import HIDDEN, is_secret, redact_text

TAG = "python_object"
VERSION = 2
#: A larger or deeper option is withheld, so that its file stays within the formats' limits.
MAX_OPTION_BYTES, MAX_OPTION_DEPTH = 1 << 20, 24
MAX_LABEL_LENGTH = 200
#: An SB3 zip, alone, in a mix or as an agent's option. It may hold code.
ZIP_AGENT = re.compile(r"\.zip\b", re.IGNORECASE)
#: Makes it slow to guess a secret from its digest.
SECRET_ROUNDS = 100_000


def _pairs(table: Mapping[Any, Any]) -> list[Any]:
    return [[key, _Secret(each) if is_secret(key, each) else each] for key, each in table.items()]


def _array(stored: list[Any]) -> np.ndarray:
    dtype, shape, numbers = stored
    if np.dtype(dtype).kind not in "biuf":
        raise TypeError(dtype)
    return np.array(numbers, dtype).reshape(shape)


#: By tag: the exact type, how to take a value apart, and how to put it together again.
TYPES: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "tuple": (tuple, list, tuple),
    "set": (set, list, set),
    "frozenset": (frozenset, list, frozenset),
    "dict": (dict, _pairs, dict),
    "OrderedDict": (collections.OrderedDict, _pairs, collections.OrderedDict),
    "Counter": (collections.Counter, _pairs, lambda pairs: collections.Counter(dict(pairs))),
    "range": (range, lambda span: [span.start, span.stop, span.step], lambda ends: range(*ends)),
    "float": (float, repr, float),
    "complex": (complex, repr, complex),
    "Decimal": (Decimal, str, Decimal),
    "Fraction": (Fraction, lambda x: [x.numerator, x.denominator], lambda pair: Fraction(*pair)),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "Path": (type(Path()), Path.as_posix, Path),
    "date": (datetime.date, str, datetime.date.fromisoformat),
    "ndarray": (np.ndarray, lambda a: [a.dtype.str, list(a.shape), a.ravel().tolist()], _array),
    "numpy": (np.generic, lambda x: [x.dtype.str, [], x.item()], lambda parts: _array(parts)[()]),
    "numpy.str_": (np.str_, str, np.str_),
}
TAGS = {kind: tag for tag, (kind, _, _) in TYPES.items()}


class _Secret:
    def __init__(self, value: Any) -> None:
        self.value = value


def encode_options(options: Mapping[str, Any], version: int = VERSION) -> dict[str, Any]:
    """Every option by name, as JSON. None is left out."""
    return {name: encode(value, version, name) for name, value in options.items()}


def encode(value: Any, version: int = VERSION, name: str = "") -> Any:
    """One value as JSON. `name` is its option's, which may show that it is a secret."""
    if version == 1:
        return _encode_v1(value, name)
    try:
        stored = _encode(_Secret(value) if is_secret(name, value) else value, MAX_OPTION_DEPTH)
        if len(json.dumps(stored)) <= MAX_OPTION_BYTES:
            return stored
    except (RecursionError, ValueError):  # Too deep, or a number that is too long to print.
        pass
    return {TAG: name_of(value), "digest": fingerprint(value)}


def _encode(value: Any, depth: int) -> Any:
    if depth < 0:
        raise RecursionError
    kind = type(value)
    if kind is _Secret:
        names = ", ".join(map(str, value.value)) if isinstance(value.value, Mapping) else "hidden"
        return _withhold_secret(names, value.value)
    text = value if kind is str else _as_command(value) if kind in (list, tuple) else ""
    if text and redact_text(text) != text:
        return _withhold_secret(redact_text(text)[:MAX_LABEL_LENGTH], value)
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if kind is list:
        return [_encode(each, depth - 1) for each in value]
    if kind is dict and all(type(key) is str and key != TAG for key in value):
        return {key: _encode(each, depth - 1) for key, each in _pairs(value)}
    tag = TAGS.get(kind, "numpy" if isinstance(value, np.generic) else None)
    if tag in ("ndarray", "numpy") and not _is_small_and_numeric(value):
        tag = None
    if tag is None:
        return {TAG: name_of(value), "digest": fingerprint(value)}
    parts = _encode(TYPES[tag][1](value), depth)
    if kind in (set, frozenset):
        parts.sort(key=json.dumps)
    return {TAG: tag, "value": parts}


def _is_small_and_numeric(array: Any) -> bool:
    return bool(array.dtype.kind in "biuf" and array.itemsize <= 8 and array.size < 1 << 18)


def _as_command(words: Any) -> str:
    return " ".join(str(word) for word in words if isinstance(word, (str, os.PathLike)))


def _withhold_secret(label: str, value: Any) -> dict[str, str]:
    return {TAG: label, "digest": _slow_digest(fingerprint(value))}


@functools.lru_cache(maxsize=64)
def _slow_digest(text: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", text.encode(), b"sparring", SECRET_ROUNDS).hex()[:8]


def _encode_v1(value: Any, name: str = "") -> Any:
    """It keeps most secrets, so it is only ever compared, never written or shown."""
    if name.rpartition(".")[2].replace("-", "_") == "env_vars":
        names = ", ".join(map(str, value)) if isinstance(value, Mapping) else "..."
        return {TAG: names, "digest": digest(_encode_v1(value))}
    if isinstance(value, (np.generic, np.ndarray)):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return {TAG: repr(value)}
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, os.PathLike):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): _encode_v1(each, str(key)) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_encode_v1(each) for each in value]
    return {TAG: name_of(value), "digest": fingerprint_v1(value, _encode_v1)}


def is_withheld(stored: Any) -> bool:
    """Whether any part of a stored value is missing: an object, a secret or something huge."""
    if isinstance(stored, dict):
        return (TAG in stored and "value" not in stored) or any(map(is_withheld, stored.values()))
    return isinstance(stored, list) and any(map(is_withheld, stored))


def decode(stored: Any, source: object = "A stored file") -> Any:
    """The value that `encode` was given, if none of it is withheld. It builds only `TYPES`."""
    if isinstance(stored, list):
        return [decode(each, source) for each in stored]
    if not isinstance(stored, dict):
        return stored
    if TAG not in stored:
        return {key: decode(each, source) for key, each in stored.items()}
    parts = decode(stored.get("value"), source)
    try:
        return TYPES[stored[TAG]][2](parts)
    except (LookupError, TypeError, ValueError, ArithmeticError, SyntaxError):
        raise SparringError(f"{source} has a damaged option, {stored!r:.100}.") from None


def must_be_given(name: str, stored: Any, code_options: Collection[str] = ()) -> bool:
    """Whether a stored option is withheld, or decides what code runs: a file may be anyone's."""
    return name in code_options or is_withheld(stored) or bool(ZIP_AGENT.search(str(stored)))


def for_report(value: Any, name: str = "") -> Any:
    """Options, or one value, as plain JSON for people. It is never read back.

    A secret, with no digest, or an object is text such as `<TOKEN>` or `<my_reward>`.
    """
    if isinstance(value, Mapping) and not name:
        return {str(key): for_report(each, str(key) or " ") for key, each in value.items()}
    return _plain(encode(value, name=name))


def _plain(stored: Any) -> Any:
    if isinstance(stored, list):
        return [_plain(each) for each in stored]
    if not isinstance(stored, dict):
        return stored
    if TAG not in stored:
        return {key: _plain(each) for key, each in stored.items()}
    if "value" not in stored:
        return f"<{stored[TAG]}>"
    if stored[TAG] in ("dict", "OrderedDict", "Counter"):
        return {str(_plain(key)): _plain(each) for key, each in stored["value"]}
    if stored[TAG] in ("ndarray", "numpy"):
        return _plain(encode(decode(stored).tolist()))
    return str(decode(stored)) if stored[TAG] in ("range", "Fraction") else _plain(stored["value"])


def show(stored: Any, name: str = "") -> str:
    """A stored value for a message. A secret that an older file holds is hidden."""
    if isinstance(stored, dict) and TAG in stored and "value" not in stored:
        return f"<{stored[TAG]} {stored.get('digest', '')}>"
    if is_secret(name, stored):
        return HIDDEN
    if isinstance(stored, (dict, list)):
        is_exact = TAG in str(stored) and not is_withheld(stored)
        return redact_text(repr(decode(stored)) if is_exact else json.dumps(stored))
    return redact_text(repr(stored).strip("'"))
