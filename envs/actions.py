"""Between an env's own action space, of any usual kind, and a batch's rows and flat masks."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

import msgspec
import numpy as np
from gymnasium import spaces

from envs.errors import SparringError, one_line, unknown
from envs.masks import flatten_mask, mask_entries

#: The Dict keys and Tuple indices that lead to a part of a space.
Path = tuple[str | int, ...]
#: A Box of whole numbers is a choice if it has at most this many values. A wider one is rounded.
MAX_BOX_CHOICES = 256
#: Envs write "no bound" as infinity, or as the largest float.
MAX_BOUND = 1e30
#: In the mask that Gymnasium's `MultiBinary.sample` takes: a bit that may be off or on.
EITHER = 2
LEAF_SPACES = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary


def children(space: spaces.Space) -> dict[Any, spaces.Space] | None:
    """By key or index. None unless it is a Dict or a Tuple."""
    if isinstance(space, spaces.Dict):
        return dict(space.spaces)
    return dict(enumerate(space.spaces)) if isinstance(space, spaces.Tuple) else None


def leaves(space: spaces.Space, what: str, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if (parts := children(space)) is not None:
        for key, part in parts.items():
            yield from leaves(part, what, (*path, key))
    elif isinstance(space, LEAF_SPACES):
        yield path, space
    else:
        raise SparringError(
            f"The {what} space holds a {type(space).__name__}, which has no fixed size. "
            "Use Box, Discrete, MultiDiscrete and MultiBinary, alone or in a Dict or Tuple."
        )


def check_leaf(what: str, path: Path, space: spaces.Space) -> None:
    if not all(type(key) in (str, int) for key in path) or 0 in (space.shape or ()):
        raise SparringError(
            f"The {what} space at {list(path)} is empty, or has a key that is neither "
            "text nor an int. Remove it, or rename it."
        )


def choices(space: spaces.Space) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """For Discrete and MultiDiscrete: how many values each number has, and its first."""
    if isinstance(space, spaces.Discrete):
        return (int(space.n),), (int(space.start),)
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(space.nvec.ravel().tolist()), tuple(space.start.ravel().tolist())
    return (), ()


def place(path: Path) -> str:
    return "".join(f"[{key!r}]" for key in path)


def numbers_at(path: Path, nested: Any, fault: Callable[[str], SparringError]) -> np.ndarray:
    """One part of an action or an observation."""
    try:
        for key in path:
            nested = nested[key]
        values = np.asarray(nested)
    except (LookupError, TypeError, ValueError) as error:
        raise fault(f"cannot be read ({one_line(error)})") from None
    if values.dtype.kind not in "biuf":
        raise fault("is not made of numbers")
    return values


class Part:
    """A leaf of an action space. It is continuous if it has no `sizes`."""

    #: Its place in a row, and in a flat mask.
    columns: slice
    bits: slice

    def __init__(self, path: Path, space: Any) -> None:
        check_leaf("action", path, space)
        self.path, self.space, self.name = path, space, f"action{place(path)}"
        self.shape, self.count = space.shape, math.prod(space.shape)
        self.sizes, starts = choices(space)
        if isinstance(space, spaces.MultiBinary):
            self.sizes, starts = (2,) * self.count, (0,) * self.count
        elif isinstance(space, spaces.Box):
            self.low, self.high = (b.ravel().astype(np.float64) for b in (space.low, space.high))
            if not (space.is_bounded() and np.abs([self.low, self.high]).max() < MAX_BOUND):
                raise SparringError(
                    f"The space of the {self.name} is unbounded: {space}. Give it a finite low and "
                    "high. Actions are kept within those, so it needs no ClipAction wrapper."
                )
            sizes = self.high - self.low + 1
            if space.dtype.kind != "f" and sizes.max() <= MAX_BOX_CHOICES:
                self.sizes, starts = tuple(map(int, sizes)), tuple(map(int, self.low))
        self.starts = np.array(starts, np.int64)

    def decode(self, rows: np.ndarray) -> np.ndarray:
        values, dtype = rows[..., self.columns], self.space.dtype
        if self.sizes:
            values = values.astype(np.int64) + self.starts
        elif dtype != np.float32:
            # A bound may have been rounded outwards on its way to float32.
            values = (values if dtype.kind == "f" else np.rint(values)).clip(self.low, self.high)
        return values.astype(dtype).reshape((*rows.shape[:-1], *self.shape))

    def encode(self, action: Any, lead: tuple[int, ...]) -> np.ndarray:
        values = numbers_at(self.path, action, self._fault)
        if values.size != self.count * math.prod(lead) or values.shape[: len(lead)] != lead:
            raise self._fault(f"has shape {values.shape}, not {(*lead, *self.shape)}")
        values = values.reshape(*lead, self.count).astype(np.float64)
        if self.sizes:
            given, values = values, values - self.starts
            fits = (values >= 0) & (values < self.sizes) & (values == np.rint(values))
        else:
            with np.errstate(over="ignore"):
                given, values = values, values.astype(np.float32)
            fits = (values >= np.float32(self.low)) & (values <= np.float32(self.high))
        if not fits.all():
            raise self._fault(f"holds {given[~fits][0]:g}")
        return values

    def flat_mask(self, mask: Any) -> np.ndarray:
        if not self.sizes:
            if isinstance(mask, np.ndarray | list | tuple) and not len(mask):
                return np.zeros(0, np.bool_)
            raise masks_continuous(f"The {self.name} is continuous, and has a mask")
        if isinstance(self.space, spaces.MultiBinary) and _size(mask) == self.count:
            return self._mask_by_bit(mask)
        return flatten_mask(mask, sum(self.sizes))

    def _mask_by_bit(self, mask: Any) -> np.ndarray:
        entries = mask_entries(mask, self.count)
        if entries.dtype == np.int8 and np.isin(entries, (0, 1, EITHER)).all():
            return np.stack([entries != 1, entries != 0], axis=1).ravel()
        if not np.isin(entries, (0, 1)).all():
            raise SparringError(
                f"The mask of the {self.name} is {mask!r:.60}. Give booleans for the bits that may "
                "be on, or an int8 array of 0 for off, 1 for on and 2 for either."
            )
        return np.stack([np.ones(self.count, np.bool_), entries != 0], axis=1).ravel()

    def own_mask(self, flat: np.ndarray) -> Any:
        own = flat[self.bits].astype(np.int8)
        if not self.sizes or isinstance(self.space, spaces.Box):
            return None
        if isinstance(self.space, spaces.MultiBinary):
            return (own[1::2] + (own[::2] & own[1::2])).reshape(self.shape)
        if isinstance(self.space, spaces.Discrete):
            return own
        masks: Any = np.split(own, np.cumsum(self.sizes)[:-1])
        for size in reversed(self.shape):
            masks = [tuple(masks[first : first + size]) for first in range(0, len(masks), size)]
        return masks[0]

    def _fault(self, cause: str) -> SparringError:
        return SparringError(f"The {self.name} {cause}. Keep it within {self.space}.")


class Actions:
    """An action space as a row: the values of its discrete parts, and then its continuous ones."""

    def __init__(self, space: spaces.Space) -> None:
        self.space = space
        self.parts = {path: Part(path, leaf) for path, leaf in leaves(space, "action")}
        if not self.parts:
            raise SparringError("The action space is empty. Give the env something to do.")
        column = bit = 0
        for part in sorted(self.parts.values(), key=lambda part: not part.sizes):
            part.columns = slice(column, column := column + part.count)
            part.bits = slice(bit, bit := bit + sum(part.sizes))
        self.width, self.bits = column, bit
        self.components = tuple(size for part in self.parts.values() for size in part.sizes)
        continuous = [part for part in self.parts.values() if not part.sizes]
        self.low = [bound for part in continuous for bound in part.low.tolist()]
        self.high = [bound for part in continuous for bound in part.high.tolist()]

    def decode(self, rows: np.ndarray) -> Any:
        """The env's own action, or for rows [env, column] that of a vector env."""
        values = {path: part.decode(rows) for path, part in self.parts.items()}
        for path, part in self.parts.items():
            if rows.ndim == 1 and isinstance(part.space, spaces.Discrete):
                values[path] = int(values[path])  # type: ignore[assignment]
        return _nest(self.space, values)

    def decode_each(self, rows: np.ndarray) -> list[Any]:
        """The env's own action for each of the rows [row, column]."""
        columns = [
            part.decode(rows).tolist()
            if isinstance(part.space, spaces.Discrete)
            else [*map(np.asarray, part.decode(rows))]
            for part in self.parts.values()
        ]
        if () in self.parts:
            return columns[0]
        by_row = (dict(zip(self.parts, row, strict=True)) for row in zip(*columns, strict=True))
        return [_nest(self.space, values) for values in by_row]

    def encode(self, action: Any, lead: tuple[int, ...] = ()) -> np.ndarray:
        """The inverse of `decode`, where each part has the leading axes `lead`."""
        rows = np.empty((*lead, self.width), np.float32 if self.low else np.int64)
        for part in self.parts.values():
            rows[..., part.columns] = part.encode(action, lead)
        return rows

    def flat_mask(self, mask: Any) -> np.ndarray:
        """Booleans, for a mask that is flat or is nested as the space is. None allows anything."""
        flat = np.ones(self.bits, np.bool_)
        self._read_mask(self.space, (), mask, flat)
        return flat

    def own_mask(self, flat: np.ndarray) -> Any:
        """As the space's `sample` takes it."""
        return _nest(self.space, {path: part.own_mask(flat) for path, part in self.parts.items()})

    def _read_mask(self, space: spaces.Space, path: Path, mask: Any, flat: np.ndarray) -> None:
        if mask is None:
            return
        if (inside := children(space)) is None:
            flat[self.parts[path].bits] = self.parts[path].flat_mask(mask)
            return
        parts = [part for own, part in self.parts.items() if own[: len(path)] == path]
        masked = [part for part in parts if part.sizes]
        if isinstance(mask, list | tuple) and not all(map(np.isscalar, mask)):
            # One for each part, or for each that has something discrete.
            discrete = dict.fromkeys(part.path[len(path)] for part in masked)
            if keys := next((each for each in (inside, discrete) if len(each) == len(mask)), None):
                mask = dict(zip(keys, mask, strict=True))
        if isinstance(mask, Mapping):
            for key, own in mask.items():
                if key not in inside:
                    raise unknown("key in the action mask", key, map(str, inside))
                self._read_mask(inside[key], (*path, key), own, flat)
            return
        bits, size = sum(sum(part.sizes) for part in masked), _size(mask)
        if len(masked) < len(parts) and size > bits:
            raise masks_continuous(
                f"The action mask has {size} entries, and the discrete parts have {bits} values. "
                "The other parts are continuous"
            )
        first = masked[0].bits.start if masked else 0
        flat[first : first + bits] = flatten_mask(mask, bits)


def masks_continuous(cause: str) -> SparringError:
    return SparringError(
        f"{cause}. Only a discrete part can be masked: leave the rest out, or give None for it."
    )


def _size(mask: Any) -> int:
    if isinstance(mask, list | tuple):
        return sum(map(_size, mask))
    return int(np.size(mask))


def _nest(space: spaces.Space, values: Mapping[Path, Any], path: Path = ()) -> Any:
    if path in values:
        return values[path]
    inside = children(space) or {}
    nested = {key: _nest(part, values, (*path, key)) for key, part in inside.items()}
    return nested if isinstance(space, spaces.Dict) else tuple(nested.values())


class StoredSpace(msgspec.Struct, frozen=True, omit_defaults=True):
    """An action space as JSON."""

    kind: Literal["Discrete", "MultiDiscrete", "MultiBinary", "Box", "Dict", "Tuple"]
    keys: tuple[str | int, ...] = ()
    parts: tuple[StoredSpace, ...] = ()
    shape: tuple[int, ...] = ()
    dtype: str = ""
    #: The least and the greatest value of each of its numbers.
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()

    @classmethod
    def of(cls, space: Any) -> StoredSpace:
        if (inside := children(space)) is not None:
            parts = tuple(map(cls.of, inside.values()))
            is_dict = isinstance(space, spaces.Dict)
            return cls("Dict", tuple(inside), parts) if is_dict else cls("Tuple", (), parts)
        kinds = spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Box
        kind: Any = next(each.__name__ for each in kinds if isinstance(space, each))
        part = Part((), space)
        bounds = (
            (part.starts, part.starts + part.sizes - 1) if part.sizes else (part.low, part.high)
        )
        low, high = (tuple(map(float, bound)) for bound in bounds)
        return cls(kind, shape=space.shape, dtype=space.dtype.name, low=low, high=high)

    def build(self) -> spaces.Space:
        """Raises ValueError or TypeError if it does not add up."""
        parts = [part.build() for part in self.parts]
        if self.kind == "Tuple":
            return spaces.Tuple(parts)
        if self.kind == "Dict":
            return spaces.Dict(list(zip(self.keys, parts, strict=True)))  # type: ignore[arg-type]
        dtype: Any = np.dtype(self.dtype)
        if dtype.kind not in "biuf" or min(self.shape, default=1) < 1:
            raise ValueError("its action space is not one of numbers")
        low, high = (np.reshape(bound, self.shape) for bound in (self.low, self.high))
        if self.kind == "Box":
            return spaces.Box(low.astype(dtype), high.astype(dtype), self.shape, dtype)
        if self.kind == "MultiBinary":
            return spaces.MultiBinary(self.shape[0] if len(self.shape) == 1 else self.shape)
        if self.kind == "Discrete":
            return spaces.Discrete(int(high - low) + 1, start=int(low))
        return spaces.MultiDiscrete(high - low + 1, dtype, start=low)
