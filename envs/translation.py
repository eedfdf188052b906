"""Between a user's own spaces and those of a `Spec`.

A translation is plain JSON, so an export can keep it and a loaded bot can apply it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any

import msgspec
import numpy as np
from gymnasium import spaces
from msgspec import Meta

from envs.checks import cast_exactly
from envs.errors import SparringError, one_line
from envs.grid import GRID_AXES
from envs.masks import split_mask
from envs.spec import ACTION_MASK, MASK_PLANES, OBSERVATION, Spec
from envs.stored import MAX_DEPTH, MAX_NUMBER, Format
from envs.structs import convert

FORMAT = Format("sparring-spaces", 1)
#: NumPy 1's limit, less the axes that a batch adds.
MAX_AXES = 30

Path = tuple[str | int, ...]
Size = Annotated[int, Meta(gt=0, lt=MAX_NUMBER)]
Shape = Annotated[tuple[Size, ...], Meta(max_length=MAX_AXES)]
Starts = tuple[Annotated[int, Meta(gt=-MAX_NUMBER, lt=MAX_NUMBER)], ...]


class Leaf(msgspec.Struct, frozen=True):
    """One array or number of the env's own observation, and the field that holds it."""

    field: str
    #: The Dict keys and Tuple indices that lead to it.
    path: Annotated[Path, Meta(max_length=MAX_DEPTH)]
    shape: Shape
    #: For Discrete and MultiDiscrete, which are held one-hot: each part's size and first value.
    sizes: tuple[Size, ...] = ()
    starts: Starts = ()

    def encode(self, observation: Any, dtype: np.dtype | None) -> np.ndarray:
        """Without a `dtype`, the values keep their own."""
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
            if value.shape != self.shape or not self.shape:
                value = value.reshape(self.shape or (1,))
            if dtype is None or value.dtype == dtype:
                return value
            return cast_exactly(self._name, value, dtype)
        one_hot, offset = np.zeros(sum(self.sizes), np.uint8), 0
        for part, size, start in zip(value.ravel().tolist(), self.sizes, self.starts, strict=True):
            if not start <= part < start + size:
                raise self._fault(f"holds {part}, outside {start} to {start + size - 1}")
            if part % 1:
                raise self._fault(f"holds {part}, which is no whole number")
            one_hot[offset + int(part) - start] = 1
            offset += size
        return one_hot

    def decode(self, value: np.ndarray) -> Any:
        if not self.sizes:
            return value.reshape(self.shape).copy()
        parts = np.split(value, np.cumsum(self.sizes)[:-1])
        return (np.array([part.argmax() for part in parts]) + self.starts).reshape(self.shape)[()]

    def fits(self, box: spaces.Box) -> bool:
        if not self.sizes:
            return box.shape == (self.shape or (1,))
        whole = len(self.sizes) == len(self.starts) == math.prod(self.shape)
        return whole and box.shape == (sum(self.sizes),)

    @property
    def _name(self) -> str:
        place = "".join(f"[{key!r}]" for key in self.path) if self.path else ""
        return f"The observation{place}"

    def _fault(self, cause: str) -> SparringError:
        return SparringError(f"{self._name} {cause}. It must fit the observation space.")


class Translation(msgspec.Struct, omit_defaults=True, dict=True):
    leaves: tuple[Leaf, ...]
    action_shape: Shape
    action_starts: Starts
    #: Whether the env's own observation holds its mask.
    holds_mask: bool
    #: The Box of each field. `of` takes them from the spec, and they are not stored.
    boxes: Any = None

    @classmethod
    def of(cls, spec: Spec) -> Translation:
        """A spec's translation. For our own envs it changes nothing."""
        if spec.translation is not None:
            return msgspec.structs.replace(cls.from_json(spec.translation), boxes=spec.fields)
        whole = isinstance(spec.observation_space, spaces.Box)
        fields = spec.fields
        leaves = tuple(Leaf(name, () if whole else (name,), fields[name].shape) for name in fields)
        starts = (0,) * len(spec.components)
        return cls(leaves, spec.action_space.shape or (), starts, False, fields)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Translation:
        source = "The model's description of its spaces"
        FORMAT.check(stored["version"], source)
        return convert(stored, cls, source)

    def to_json(self) -> dict[str, Any]:
        stored = msgspec.json.encode(msgspec.structs.replace(self, boxes=None))
        return {"version": FORMAT.version, **msgspec.json.decode(stored)}

    def fits(self, spec: Spec) -> bool:
        """Whether a stored translation is one that could have been made for `spec`."""
        return (
            sorted(leaf.field for leaf in self.leaves) == sorted(spec.fields)
            and all(leaf.fits(spec.fields[leaf.field]) for leaf in self.leaves)
            and math.prod(self.action_shape) == len(self.action_starts) == len(spec.components)
        )

    def fields(self, observation: Any) -> dict[str, np.ndarray]:
        """The env's own observation, as `Spec.fields`."""
        boxes = self.boxes
        return {
            leaf.field: leaf.encode(observation, boxes[leaf.field].dtype) for leaf in self.leaves
        }

    def own_observation(
        self, spec: Spec, fields: Mapping[str, np.ndarray], mask: np.ndarray
    ) -> Any:
        """The inverse of `fields`."""
        values = {leaf.path: leaf.decode(fields[leaf.field]) for leaf in self.leaves}
        if self.holds_mask:
            values[(ACTION_MASK,)] = pettingzoo_mask(spec, mask)
        return _nest(values)

    def own_action(self, components: np.ndarray | list[int]) -> Any:
        if not self.action_shape:
            return int(components[0]) + self.action_starts[0]
        return np.asarray(components, np.int64).reshape(self.action_shape) + self._starts

    def own_actions(self, actions: np.ndarray) -> list[Any]:
        """`own_action` for every row of an array [..., component]."""
        if not self.action_shape:
            return (
                actions.ravel() + self._starts if self.action_starts[0] else actions.ravel()
            ).tolist()
        return list(actions.reshape(-1, *self.action_shape) + self._starts)

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.array(self.action_starts, np.int64).reshape(self.action_shape)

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
        if not all(type(key) in (str, int) for key in path) or 0 in (space.shape or ()):
            raise SparringError(
                f"The observation space at {list(path)} is empty, or has a key that is neither "
                "text nor an int. Remove it, or rename it."
            )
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
