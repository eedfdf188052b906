"""Env options as a file records them: exactly, without secrets, and never as code.

JSON's own values are stored as they are. Any other is a table with the key `python_object`:

    {"python_object": "tuple", "value": [3, 0]}              It comes back with its type.
    {"python_object": "my_reward", "digest": "1f2e3d4c"}     Withheld: it must be given again.
    {"python_object": "TOKEN", "slow_digest": "1f2e3d4c"}    A secret, which is withheld too.

This module runs on Python 3.7.
"""

from __future__ import annotations

import datetime
import functools
import hashlib
import json
import math
import re
from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from envs.fingerprints import fingerprint, name_of
from harnesses.errors import SparringError
from harnesses.redaction import HIDDEN, is_secret, redact_option, redact_text

TAG = "python_object"
#: A larger or deeper option is withheld, so that its file stays within the formats' limits.
MAX_OPTION_BYTES, MAX_OPTION_DEPTH = 1 << 20, 24
MAX_ARRAY_SIZE, MAX_LABEL_LENGTH = 1 << 18, 200
#: Finds an SB3 zip anywhere in an agent's name. Opening one may run code.
ZIP_AGENT = re.compile(r"\.zip\b", re.IGNORECASE)
#: Makes it slow to guess a secret from its digest.
SECRET_ROUNDS = 100_000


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
    "dict": (dict, dict.items, dict),
    "OrderedDict": (OrderedDict, OrderedDict.items, OrderedDict),
    "Counter": (Counter, Counter.items, lambda pairs: Counter(dict(pairs))),
    "range": (range, lambda span: [span.start, span.stop, span.step], lambda ends: range(*ends)),
    "float": (float, repr, float),
    "complex": (complex, repr, complex),
    "Decimal": (Decimal, str, Decimal),
    "Fraction": (Fraction, lambda x: [x.numerator, x.denominator], lambda x: Fraction(x[0], x[1])),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "Path": (type(Path()), Path.as_posix, Path),
    "date": (datetime.date, str, datetime.date.fromisoformat),
    "ndarray": (np.ndarray, lambda a: [a.dtype.str, list(a.shape), a.ravel().tolist()], _array),
    "numpy": (np.generic, lambda x: [x.dtype.str, [], x.item()], lambda parts: _array(parts)[()]),
    "numpy.str_": (np.str_, str, np.str_),
}
TAGS = {kind: tag for tag, (kind, _, _) in TYPES.items()}
MAPPING_TAGS, NUMPY_TAGS = ("dict", "OrderedDict", "Counter"), ("ndarray", "numpy")


def encode_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: encode(value, name) for name, value in options.items()}


def encode(value: Any, name: str = "") -> Any:
    """One value as JSON. `name` is its option's, which may show that it is a secret."""
    # Either error means that it is too deep, or is a number that is too long to print.
    with suppress(RecursionError, ValueError):
        stored = _encode(value, name, MAX_OPTION_DEPTH)
        if len(json.dumps(stored)) <= MAX_OPTION_BYTES:
            return stored
    return {TAG: name_of(value), "digest": fingerprint(value)}


def _encode(value: Any, name: object, depth: int) -> Any:
    if depth < 0:
        raise RecursionError
    kind, redacted = type(value), redact_option(name, value)
    if redacted is not None:
        return {TAG: redacted[:MAX_LABEL_LENGTH], "slow_digest": _slow_digest(fingerprint(value))}
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if kind is list:
        return [_encode(each, name, depth - 1) for each in value]
    if kind is dict and all(type(key) is str and key != TAG for key in value):
        return {key: _encode(each, key, depth - 1) for key, each in value.items()}

    tag = TAGS.get(kind, "numpy" if isinstance(value, np.generic) else None)
    if tag is None or (tag in NUMPY_TAGS and not _is_small_and_numeric(value)):
        return {TAG: name_of(value), "digest": fingerprint(value)}
    parts = TYPES[tag][1](value)
    if tag in MAPPING_TAGS:
        parts = [[_encode(k, "", depth - 2), _encode(each, k, depth - 2)] for k, each in parts]
    else:
        parts = _encode(parts, name, depth)
    return {TAG: tag, "value": sorted(parts, key=json.dumps) if kind in (set, frozenset) else parts}


def _is_small_and_numeric(array: Any) -> bool:
    return bool(array.dtype.kind in "biuf" and array.itemsize <= 8 and array.size < MAX_ARRAY_SIZE)


@functools.lru_cache(maxsize=64)
def _slow_digest(text: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", text.encode(), b"sparring", SECRET_ROUNDS).hex()[:8]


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
    """Whether a stored option is withheld, or decides what code runs. Files are not trusted."""
    return name in code_options or is_withheld(stored) or bool(ZIP_AGENT.search(str(stored)))


def for_report(value: Any, name: str = "") -> Any:
    """Options, or one value, as plain JSON for people. It is never read back.

    A secret or an object becomes text with no digest, such as `<TOKEN>` or `<my_reward>`.
    """
    if isinstance(value, Mapping) and not name:
        return {str(key): for_report(each, str(key) or " ") for key, each in value.items()}
    return _plain(encode(value, name))


def _plain(stored: Any) -> Any:
    if isinstance(stored, list):
        return [_plain(each) for each in stored]
    if not isinstance(stored, dict):
        return stored
    if TAG not in stored:
        return {key: _plain(each) for key, each in stored.items()}
    if "value" not in stored:
        return f"<{stored[TAG]}>"
    if stored[TAG] in MAPPING_TAGS:
        return {str(_plain(key)): _plain(each) for key, each in stored["value"]}
    if stored[TAG] in NUMPY_TAGS:
        return _plain(encode(decode(stored).tolist()))
    return str(decode(stored)) if stored[TAG] in ("range", "Fraction") else _plain(stored["value"])


def show(stored: Any, name: str = "") -> str:
    """A stored value for a message. A secret that an older file holds is hidden."""
    if isinstance(stored, dict) and TAG in stored and "value" not in stored:
        return f"<{stored[TAG]} {stored.get('digest', stored.get('slow_digest', ''))}>"
    if is_secret(name, stored):
        return HIDDEN
    if isinstance(stored, (dict, list)):
        is_exact = TAG in str(stored) and not is_withheld(stored)
        return redact_text(repr(decode(stored)) if is_exact else json.dumps(stored))
    return redact_text(repr(stored).strip("'"))
