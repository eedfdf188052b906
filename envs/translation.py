"""Between a user's own spaces and those of a `Spec`.

A translation is plain JSON, so an export can keep it and a loaded bot can apply it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from envs.errors import SparringError, one_line
from envs.grid import GRID_AXES
from envs.masks import split_mask
from envs.spec import ACTION_MASK, MASK_PLANES, OBSERVATION, Spec
from envs.stored import MAX_DEPTH, Format, is_count

FORMAT = Format("sparring-spaces", 1)
#: NumPy 1's limit, less the axes that a batch adds.
MAX_AXES = 30
Path = tuple[str | int, ...]


@dataclass(frozen=True)
class Leaf:
    """One array or number of the env's own observation, and the field that holds it."""

    field: str
    #: The Dict keys and Tuple indices that lead to it.
    path: Path
    shape: tuple[int, ...]
    #: For Discrete and MultiDiscrete, which are held one-hot: each part's size and first value.
    sizes: tuple[int, ...] = ()
    starts: tuple[int, ...] = ()

    def encode(self, observation: Any) -> np.ndarray:
        try:
            for key in self.path:
                observation = observation[key]
            value = np.asarray(observation)
        except (LookupError, TypeError, ValueError) as error:
            raise self._fault(f"cannot be read ({one_line(error)})") from None
        if value.dtype.kind not in "biuf":
            raise self._fault("is not made of numbers")
        if value.shape != self.shape and value.squeeze().shape != _squeezed(self.shape):
            raise self._fault(f"has shape {value.shape}, not {self.shape}")
        if not self.sizes:
            return value.reshape(self.shape or (1,))
        one_hot, offset = np.zeros(sum(self.sizes), np.uint8), 0
        for part, size, start in zip(value.ravel().tolist(), self.sizes, self.starts, strict=True):
            if not start <= part < start + size:
                raise self._fault(f"holds {part}, outside {start} to {start + size - 1}")
            one_hot[offset + int(part) - start] = 1
            offset += size
        return one_hot

    def decode(self, value: np.ndarray) -> Any:
        if not self.sizes:
            return value.reshape(self.shape).copy()
        parts = np.split(value, np.cumsum(self.sizes)[:-1])
        return (np.array([part.argmax() for part in parts]) + self.starts).reshape(self.shape)[()]

    def fits(self, box: spaces.Box) -> bool:
        counts = all(is_count(size) and size for size in (*self.shape, *self.sizes))
        if not (counts and all(type(key) in (str, int) for key in self.path)):
            return False
        if len(self.path) > MAX_DEPTH or len(self.shape) > MAX_AXES:
            return False
        if not self.sizes:
            return box.shape == (self.shape or (1,))
        whole = len(self.sizes) == len(self.starts) == math.prod(self.shape)
        return whole and box.shape == (sum(self.sizes),) and _are_starts(self.starts)

    def _fault(self, cause: str) -> SparringError:
        place = "".join(f"[{key!r}]" for key in self.path)
        return SparringError(f"The observation{place} {cause}. It must fit the observation space.")


@dataclass(frozen=True)
class Translation:
    leaves: tuple[Leaf, ...]
    action_shape: tuple[int, ...]
    action_starts: tuple[int, ...]
    #: Whether the env's own observation holds its mask.
    holds_mask: bool = False

    @classmethod
    def of(cls, spec: Spec) -> Translation:
        """A spec's translation. For our own envs it changes nothing."""
        if spec.translation is not None:
            return cls.from_json(spec.translation)
        whole = isinstance(spec.observation_space, spaces.Box)
        fields = spec.fields.items()
        leaves = tuple(Leaf(name, () if whole else (name,), box.shape) for name, box in fields)
        return cls(leaves, spec.action_space.shape or (), (0,) * len(spec.components))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Translation:
        FORMAT.check(stored["version"], "The model's description of its spaces")
        leaves = tuple(
            Leaf(leaf["field"], *(tuple(leaf[key]) for key in ("path", "shape", "sizes", "starts")))
            for leaf in stored["leaves"]
        )
        action = tuple(stored["action_shape"]), tuple(stored["action_starts"])
        return cls(leaves, *action, stored["holds_mask"])

    def fits(self, spec: Spec) -> bool:
        """Whether a stored translation is one that could have been made for `spec`."""
        shape, count = self.action_shape, len(spec.components)
        return (
            sorted(leaf.field for leaf in self.leaves) == sorted(spec.fields)
            and all(leaf.fits(spec.fields[leaf.field]) for leaf in self.leaves)
            and len(shape) <= MAX_AXES
            and all(map(is_count, shape))
            and math.prod(shape) == len(self.action_starts) == count
            and _are_starts(self.action_starts)
        )

    def to_json(self) -> dict[str, Any]:
        return {"version": FORMAT.version, **_as_lists(asdict(self))}

    def fields(self, observation: Any) -> dict[str, np.ndarray]:
        """The env's own observation, as `Spec.fields`."""
        return {leaf.field: leaf.encode(observation) for leaf in self.leaves}

    def own_observation(
        self, spec: Spec, fields: Mapping[str, np.ndarray], mask: np.ndarray
    ) -> Any:
        """The inverse of `fields`."""
        values = {leaf.path: leaf.decode(fields[leaf.field]) for leaf in self.leaves}
        if self.holds_mask:
            values[(ACTION_MASK,)] = pettingzoo_mask(spec, mask)
        return _nest(values)

    def own_action(self, components: np.ndarray) -> Any:
        if not self.action_shape:
            return int(components[0]) + self.action_starts[0]
        return (components.astype(np.int64) + self.action_starts).reshape(self.action_shape)

    def components(self, action: Any) -> Any:
        """The inverse of `own_action`. What is no action is left for `read_actions` to refuse."""
        array = np.ravel(action)
        fits = array.dtype.kind in "iu" and array.size == len(self.action_starts)
        return array.astype(np.int64) - self.action_starts if fits else action


def pettingzoo_mask(spec: Spec, flat: np.ndarray) -> Any:
    """A mask as `Space.sample` takes it: int8, and a tuple for MultiDiscrete."""
    mask = flat.astype(np.int8)
    return mask if isinstance(spec.action_space, spaces.Discrete) else tuple(split_mask(spec, mask))


def translate_spaces(
    observation_space: spaces.Space, action_space: spaces.Space, **details: Any
) -> Spec:
    """The spec for an env's own spaces. `details` are the other fields of `Spec`."""
    if not isinstance(action_space, spaces.Discrete | spaces.MultiDiscrete):
        raise SparringError(
            f"The action space is {type(action_space).__name__}, which has no masks. "
            "Wrap the env so that its actions are Discrete or MultiDiscrete."
        )
    found = dict(_walk(observation_space, ()))
    features = {path: space for path, space in found.items() if path[:1] != (ACTION_MASK,)} or found
    leaves = []
    boxes: dict[str, Any] = {}
    for path, space in features.items():
        # torch allows no dot in the name of a module.
        name = "/".join(map(str, path)).replace(".", "_") if len(features) > 1 else OBSERVATION
        while name in boxes:
            name += "_"
        sizes, starts = _parts(space)
        leaves.append(Leaf(name, path, space.shape or (), sizes, starts))
        boxes[name] = _box(space, sizes)
    if not boxes:
        raise SparringError("The observation space is empty. Give the env something to observe.")
    sizes, starts = _parts(action_space)
    shape = action_space.shape or ()
    translation = Translation(tuple(leaves), shape, starts, len(features) < len(found))
    return Spec(
        spaces.Dict(boxes) if len(boxes) > 1 else boxes[OBSERVATION],
        spaces.MultiDiscrete(list(sizes)) if shape else spaces.Discrete(sizes[0]),
        translation=translation.to_json(),
        action_groups=() if shape else _plane_groups(boxes.get(MASK_PLANES), sizes[0]),
        **details,
    )


def _plane_groups(mask_planes: spaces.Box | None, actions: int) -> tuple[int, ...]:
    """Action 0, each plane's tiles, and each action after them, where the env has such planes."""
    if mask_planes is None or len(mask_planes.shape) != GRID_AXES:
        return ()
    planes, rows, columns = mask_planes.shape
    others = actions - 1 - planes * rows * columns
    return (1, *[rows * columns] * planes, *[1] * others) if others >= 0 else ()


def _walk(space: spaces.Space, path: Path) -> Iterator[tuple[Path, spaces.Space]]:
    if isinstance(space, spaces.Dict):
        for key, part in space.spaces.items():
            yield from _walk(part, (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, part in enumerate(space.spaces):
            yield from _walk(part, (*path, index))
    elif isinstance(
        space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    ):
        yield path, space
    else:
        raise SparringError(
            f"The observation space holds a {type(space).__name__}, which has no fixed size. "
            "Use Box, Discrete, MultiDiscrete and MultiBinary, alone or in a Dict or Tuple."
        )


def _parts(space: spaces.Space) -> tuple[tuple[int, ...], tuple[int, ...]]:
    if isinstance(space, spaces.Discrete):
        return (int(space.n),), (int(space.start),)
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(space.nvec.ravel().tolist()), tuple(space.start.ravel().tolist())
    return (), ()


def _box(space: spaces.Space, sizes: tuple[int, ...]) -> spaces.Box:
    if sizes:
        return spaces.Box(0, 1, (sum(sizes),), np.uint8)
    if not isinstance(space, spaces.Box):
        return spaces.Box(0, 1, space.shape, np.int8)
    low, high = np.atleast_1d(space.low), np.atleast_1d(space.high)
    return spaces.Box(low, high, dtype=low.dtype.type)


def _are_starts(starts: tuple[int, ...]) -> bool:
    return all(type(start) is int and is_count(abs(start)) for start in starts)


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def _nest(values: Mapping[Path, Any]) -> Any:
    if () in values:
        return values[()]
    nested = {
        key: _nest({path[1:]: value for path, value in values.items() if path[0] == key})
        for key in dict.fromkeys(path[0] for path in values)
    }
    return tuple(nested.values()) if list(nested) == list(range(len(nested))) else nested


def _as_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_lists(part) for key, part in value.items()}
    return [_as_lists(part) for part in value] if isinstance(value, tuple) else value
