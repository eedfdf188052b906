"""Changes a case a little: mostly its values, and sometimes its bytes."""

from __future__ import annotations

import copy
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

import numpy as np

from tests.fuzz.cases import Case, File

EDGES = [sign * (2**bits + off) for bits in (7, 8, 15, 16, 22, 31, 32, 53, 63, 64)
         for off in (-1, 0) for sign in (1, -1)]  # fmt: skip
NUMBERS = [*range(-2, 13), 20, 64, 100, 999, 10**4, 10**5, 10**9, 10**400, *EDGES]
NUMBERS += [0.5, -0.0, 1.0, 1e-320, 3e38, 1e39, 1e308, math.inf, -math.inf, math.nan]
TEXTS = ["", " ", "a", "0", "-1", "1e9", "\0", "\n", "é棒", "\ud800", "²", "a.b", "a:b", "%s{}"]
TEXTS += ["</script><b>", "\x1b[2J", "x" * 5000, "9" * 5000]
OTHERS = [None, True, False, [], {}, [[]], [None], [0], [""], {"": {}}]
DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8"]
#: Around the depth at which Python's own parser gives up.
DEPTHS = (40, 70, 300, 480, 900, 950, 980, 5000)
#: The start of a `.npy` header's shape, its first size, the rest of the header, and its padding.
NPY_SIZE = re.compile(rb"'shape': \((?:\d+, )*?(\d*)[^\n]*?( {24,})\n")
MAX_DONORS, MAX_ITEMS, MAX_SCRIPT_LENGTH = 300, 20_000, 80


class Mutator:
    def __init__(self, samples: Sequence[Case], boldness: int = 1) -> None:
        """`boldness` multiplies the changes to a case, for a reader that forgives most of them."""
        self._samples, self._boldness = samples, boldness
        #: The values that the samples hold under each key, which makes a swap a likely one.
        donors: dict[str, dict[str, Any]] = defaultdict(dict)
        for sample in samples:
            for key, value in _walk("", sample.files):
                if len(donors[key]) < MAX_DONORS:
                    donors[key].setdefault(repr(value)[:200], value)
        self._donors = {key: list(values.values()) for key, values in donors.items()}
        self._keys = list(self._donors)

    def mutate(self, case: Case, rng: Random) -> None:
        case.sealed = rng.random() > 0.03
        for _ in range(self._boldness * rng.choice((1, 1, 1, 2, 2, 3, 6))):
            files = case.files
            if isinstance(files, list) and (not files or rng.random() < 0.1 / self._boldness):
                self._reorder(files, rng)
            else:
                chosen = rng.choice(files if isinstance(files, list) else list(files.values()))
                self._change_file(chosen, "", rng)

    def _reorder(self, files: list[File], rng: Random) -> None:
        place = rng.randint(0, len(files))
        if files and (len(files) >= MAX_SCRIPT_LENGTH or rng.random() < 0.4):
            del files[place - 1]
        else:
            source = files if files and rng.random() < 0.5 else rng.choice(self._samples).files
            files.insert(place, copy.deepcopy(rng.choice(source)))

    def _change_file(self, file: File, key: str, rng: Random) -> None:
        if file.scars and rng.random() < 0.5:
            file.scars = []
        elif rng.random() < 0.08 / self._boldness:
            file.scars += _scars(file.to_bytes(), rng)
        else:
            file.content = self._changed(file.content, key, rng, stop=0.01)

    def _changed(self, value: Any, key: str, rng: Random, stop: float = 0.15) -> Any:
        """Goes down to some part of `value`, and changes that."""
        if isinstance(value, File) and rng.random() > 0.03:
            self._change_file(value, key, rng)
        elif isinstance(value, dict) and value and rng.random() > stop:
            name = rng.choices(list(value), list(map(_weight, value.values())))[0]
            value[name] = self._changed(value[name], name, rng)
        elif isinstance(value, list) and value and rng.random() > stop:
            place = rng.randrange(len(value))
            value[place] = self._changed(value[place], f"{key}[]", rng)
        else:
            return self._replaced(value, key, rng)
        return value

    def _replaced(self, value: Any, key: str, rng: Random) -> Any:
        draw = rng.random()
        if draw < 0.12:
            return copy.deepcopy(rng.choice(rng.choice((NUMBERS, TEXTS, OTHERS, OTHERS))))
        if draw < (0.8 if isinstance(value, str) else 0.3) and key in self._donors:
            return self._donor(key, rng)
        if isinstance(value, np.ndarray):
            return _changed_array(value, rng)
        if isinstance(value, bool):
            return not value
        if isinstance(value, int | float) and abs(value) < 1e300:
            return rng.choice((value + 1, value - 1, -value, 2 * value, *rng.sample(NUMBERS, 5)))
        if isinstance(value, str):
            cut = rng.randint(0, len(value))
            return rng.choice((value[:cut], value[:cut] + rng.choice(TEXTS), rng.choice(TEXTS)))
        if isinstance(value, list):
            return self._changed_list(value, f"{key}[]", rng)
        if isinstance(value, dict) and value and rng.random() < 0.6:
            del value[rng.choice(list(value))]
            return value
        name = rng.choice(self._keys)
        added = self._donor(name, rng)
        return value | {name: added} if isinstance(value, dict) else added

    def _changed_list(self, items: list[Any], key: str, rng: Random) -> list[Any]:
        place, draw = rng.randint(0, len(items)), rng.random()
        if draw < 0.4 and key in self._donors:
            return [*items[:place], self._donor(key, rng), *items[place:]]
        if draw < 0.6:
            return items[:place] + items[place + rng.choice((1, 1, len(items))) :]
        if draw < 0.7:
            return rng.sample(items, len(items))
        times = min(rng.choice((2, 2, 3, 10, 300)), MAX_ITEMS // (len(repr(items)) // 8 + 1) + 1)
        return [item for _ in range(times) for item in copy.deepcopy(items)]

    def _donor(self, key: str, rng: Random) -> Any:
        return copy.deepcopy(rng.choice(self._donors[key]))


def _weight(value: Any) -> int:
    """A part that holds more is changed more often."""
    return min(len(value), 8) + 2 if isinstance(value, dict | list) else 1


def _walk(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, File):
        yield from _walk(key, value.content)
        return
    if key:
        yield key, value
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _walk(name, each)
    elif isinstance(value, list):
        for each in value[:MAX_DONORS]:
            yield from _walk(f"{key}[]" if key or not isinstance(each, File) else "", each)


def _changed_array(array: np.ndarray, rng: Random) -> np.ndarray:
    flat, draw = array.flatten(), rng.random()
    if draw < 0.1:
        with np.errstate(all="ignore"):
            return array.real.astype(rng.choice(DTYPES))
    if draw < 0.2:
        return (
            rng.choice((flat, array[None], array.T, array[..., None]))[...]
            if array.ndim < 8
            else flat
        )
    if draw < 0.4 or not flat.size:
        rows = np.atleast_1d(array)
        longer = np.concatenate([rows, rows]) if rows.size < MAX_ITEMS else rows
        return longer[: rng.randint(0, len(longer))]
    place = rng.randrange(flat.size)
    span = slice(place, place + 1) if rng.random() < 0.8 else slice(None)
    if draw < 0.55:
        flat[span] = flat[rng.randrange(flat.size)]
    elif draw < 0.7:
        flat.view(np.uint8)[rng.randrange(flat.nbytes)] = rng.randrange(256)
    else:
        number = rng.choice([each for each in NUMBERS if each != 10**400])
        with np.errstate(all="ignore"):
            flat[span] = np.array(number, np.float64).astype(flat.dtype)
    return flat.reshape(array.shape)


def _scars(data: bytes, rng: Random) -> list[tuple[int, int, str]]:
    if (size := NPY_SIZE.search(data, 0, 256)) and rng.random() < 0.5:
        digits = str(abs(rng.choice(EDGES))) + ("" if size[1] else ",")
        grown = len(digits) - len(size[1])
        return [(size.start(2), max(grown, 0), ""), (size.start(1), len(size[1]), digits)]
    if (numbers := list(re.finditer(rb"(?<=: )\d+|null", data[:MAX_ITEMS]))) and rng.random() < 0.3:
        number, depth = rng.choice(numbers), rng.choice(DEPTHS)
        put = rng.choice(("[" * depth + "]" * depth, '{"a":' * depth + "0" + "}" * depth))
        return [(number.start(), len(number[0]), rng.choice((put, put, "1e999", "9" * 5000)))]
    # Headers come first, and a zip's directory last.
    near = rng.randrange(min(len(data), 256) + 1)
    place = rng.choice((near, len(data) - near, rng.randint(0, len(data))))
    noise = rng.choice((rng.randbytes(rng.choice((1, 1, 2, 4))), b"\xff" * 4, b"\0", b"\n", b"9"))
    cut, put = rng.choice([(len(noise), noise)] * 3 + [(0, noise), (1, b""), (len(data), b"")])
    return [(place, cut, put.decode("latin-1"))]
