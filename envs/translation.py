"""Between a user's own spaces and those of a `Spec`.

A translation is plain JSON, so an export can keep it and a loaded bot can apply it.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any

import msgspec
import numpy as np
from gymnasium import spaces
from msgspec import Meta
from msgspec.structs import asdict, replace

from envs.actions import Actions, Path, StoredSpace, check_leaf, choices, leaves, numbers_at, place
from envs.checks import cast_exactly
from envs.errors import SparringError, unknown
from envs.grid import GRID_AXES
from envs.masks import bit_meanings, first_action, split_mask
from envs.spec import ACTION_MASK, MASK_PLANES, OBSERVATION, ROLE, Spec, flat_action_space
from envs.stored import MAX_DEPTH, MAX_NUMBER, Format
from envs.structs import convert

#: Version 1, which is still written where it will do, has neither `action` nor `roles`.
FORMAT = Format("sparring-spaces", 2)
#: NumPy 1's limit, less the axes that a batch adds.
MAX_AXES = 30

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
        value = numbers_at(self.path, observation, self._fault)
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

    def encode_each(self, batched: Any, count: int, chosen: Any, dtype: np.dtype) -> np.ndarray:
        """`encode`, for the `chosen` of the `count` envs whose observations a vector env gave."""
        values = numbers_at(self.path, batched, self._fault)
        if values.shape[:1] != (count,) or _squeezed(values.shape[1:]) != _squeezed(self.shape):
            raise self._fault(f"has shape {values.shape}, not {(count, *self.shape)}")
        if not self.sizes:
            return cast_exactly(
                self._name, values.reshape(count, *self.shape or (1,))[chosen], dtype
            )
        places = values.reshape(count, -1)[chosen] - self.starts
        if not (fits := (places >= 0) & (places < self.sizes) & (places % 1 == 0)).all():
            raise self._fault(f"holds {(places + self.starts)[~fits][0]}")
        one_hot = np.zeros((len(places), sum(self.sizes)), np.uint8)
        np.put_along_axis(one_hot, places.astype(int) + np.cumsum(self.sizes) - self.sizes, 1, 1)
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
        return f"The observation{place(self.path)}"

    def _fault(self, cause: str) -> SparringError:
        return SparringError(f"{self._name} {cause}. It must fit the observation space.")


class Translation(msgspec.Struct, omit_defaults=True, dict=True):
    """Where seats have different spaces, `of_seat` and `of_agent` give the one to use."""

    leaves: tuple[Leaf, ...]
    #: For a Discrete or MultiDiscrete action space.
    action_shape: Shape
    action_starts: Starts
    #: Whether the env's own observation holds its mask.
    holds_mask: bool
    #: For an action space of any other kind.
    action: StoredSpace | None = None
    roles: tuple[Role, ...] = ()
    #: `of` sets it, and it is not stored.
    spec: Any = None

    @classmethod
    def of(cls, spec: Spec) -> Translation:
        """A spec's translation. For our own envs it changes nothing."""
        if spec.translation is not None:
            return replace(cls.from_json(spec.translation), spec=spec)
        whole = isinstance(spec.observation_space, spaces.Box)
        fields = spec.fields
        own = tuple(Leaf(name, () if whole else (name,), fields[name].shape) for name in fields)
        return replace(cls(own, *_plain_actions(spec.action_space, False)), spec=spec)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Translation:
        source = "The model's description of its spaces"
        FORMAT.check(stored["version"], source)
        return convert(stored, cls, source)

    def to_json(self) -> dict[str, Any]:
        stored = msgspec.json.encode(replace(self, spec=None))
        version = FORMAT.version if self.action or self.roles else 1
        return {"version": version, **msgspec.json.decode(stored)}

    @cached_property
    def actions(self) -> Actions:
        """The env's own action space. With roles, the spec's."""
        if self.action is not None:
            return Actions(self.action.build())
        if self.roles:
            return Actions(self.spec.action_space)
        if not self.action_shape:
            return Actions(spaces.Discrete(self.spec.components[0], start=self.action_starts[0]))
        sizes = np.reshape(self.spec.components, self.action_shape)
        return Actions(spaces.MultiDiscrete(sizes, start=self._starts))

    @cached_property
    def is_plain(self) -> bool:
        """Whether the actions are those of one Discrete or MultiDiscrete space."""
        return self.action is None and not self.roles

    def fits(self, spec: Spec) -> bool:
        """Whether a stored translation is one that could have been made for `spec`."""
        sources = [role.translation for role in self.roles] or [self]
        found = [leaf for each in sources for leaf in each.leaves]
        names = [leaf.field for leaf in found] + [ROLE] * bool(self.roles)
        if sorted(names) != sorted(spec.fields) or any(each.roles for each in sources):
            return False
        if not all(leaf.fits(spec.fields[leaf.field]) for leaf in found):
            return False
        if self.is_plain:
            counts = math.prod(self.action_shape), len(self.action_starts), len(spec.components)
            return counts == (spec.action_width,) * 3
        if self.roles and spec.fields[ROLE].shape != (len(self.roles),):
            return False
        return all(each.action for each in sources) and spec.action_space == _joined(sources)

    @cached_property
    def seated(self) -> list[Translation]:
        """For each role. With none, itself."""
        return [Seated.of_role(self, number) for number in range(len(self.roles))] or [self]

    def of_seat(self, seat: int) -> Translation:
        return self.seated[next((n for n, r in enumerate(self.roles) if seat in r.seats), 0)]

    def of_fields(self, fields: Mapping[str, np.ndarray]) -> Translation:
        """For whichever seat has this observation, as `Spec.fields`."""
        return self.seated[fields[ROLE].argmax()] if self.roles else self

    def of_agent(self, agent: object, observation: Any) -> Translation:
        """For a PettingZoo agent. Without its name, for the only role that has such a sight."""
        if not self.roles:
            return self
        by_name = {name: n for n, role in enumerate(self.roles) for name in role.agents}
        if agent is not None:
            if str(agent) not in by_name:
                raise unknown("agent", agent, by_name)
            return self.seated[by_name[str(agent)]]
        fitting = [own for own in self.seated if own._could_see(observation)]
        if len(fitting) != 1:
            raise SparringError(
                f"This observation could be {'several' if fitting else 'no'} agents' of "
                f"{', '.join(by_name)}. Name its agent: bot(observation, agent=name)."
            )
        return fitting[0]

    def _could_see(self, observation: Any) -> bool:
        try:
            self.fields(observation)
        except SparringError:
            return False
        return True

    def fields(self, observation: Any) -> dict[str, np.ndarray]:
        """The env's own observation, as `Spec.fields`."""
        boxes = self.spec.fields
        return {
            leaf.field: leaf.encode(observation, boxes[leaf.field].dtype) for leaf in self.leaves
        }

    def own_observation(
        self, spec: Spec, fields: Mapping[str, np.ndarray], mask: np.ndarray
    ) -> Any:
        """The inverse of `fields`."""
        values = {leaf.path: leaf.decode(fields[leaf.field]) for leaf in self.leaves}
        if self.holds_mask:
            own = pettingzoo_mask(spec, mask) if self.is_plain else self.own_mask(spec, mask)
            values[(ACTION_MASK,)] = own
        return _nest(values)

    def flat_mask(self, mask: Any) -> Any:
        """The env's own mask, or None, as `envs.masks.flatten_mask` and `legal_row` take it."""
        return mask if self.is_plain else self.actions.flat_mask(mask)

    def own_mask(self, spec: Spec, flat: np.ndarray) -> Any:
        """For a user's function. It stays flat for a Discrete or MultiDiscrete space."""
        return flat if self.is_plain else self.actions.own_mask(flat)

    def own_action(self, row: np.ndarray | Sequence[float]) -> Any:
        if not self.is_plain:
            return self.actions.decode(np.asarray(row))
        if not self.action_shape:
            return int(row[0]) + self.action_starts[0]
        return np.asarray(row, np.int64).reshape(self.action_shape) + self._starts

    def own_actions(self, actions: np.ndarray) -> list[Any]:
        """`own_action` for every row of an array [slot, seat, column]."""
        if self.roles:
            seats = range(actions.shape[1])
            by_seat = [self.of_seat(seat).own_actions(actions[:, seat, None]) for seat in seats]
            return [action for by_slot in zip(*by_seat, strict=True) for action in by_slot]
        if not self.is_plain:
            return self.actions.decode_each(actions.reshape(-1, actions.shape[-1]))
        if not self.action_shape:
            return (
                actions.ravel() + self._starts if self.action_starts[0] else actions.ravel()
            ).tolist()
        return list(actions.reshape(-1, *self.action_shape) + self._starts)

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.array(self.action_starts, np.int64).reshape(self.action_shape)

    def components(self, action: Any) -> Any:
        """The inverse of `own_action`. What is no action is refused, here or by `read_actions`."""
        if not self.is_plain:
            return self.actions.encode(action)
        array = np.ravel(action)
        fits = array.dtype.kind in "iu" and array.size == len(self.action_starts)
        return array.astype(np.int64) - self.action_starts if fits else action


class Role(msgspec.Struct, frozen=True):
    """The seats that have the same spaces, in an env where others do not."""

    seats: tuple[int, ...]
    agents: tuple[str, ...]
    translation: Translation


class Seated(Translation, dict=True):
    """A role's translation, into a spec that has fields and columns for every role.

    The others' fields are zero, their components allow only 0, and their reals are ignored.
    """

    number: int = 0
    #: Its own places in a row, and in a flat mask.
    columns: Any = None
    bits: Any = None

    @classmethod
    def of_role(cls, whole: Translation, number: int) -> Seated:
        *earlier, own = (role.translation for role in whole.roles[: number + 1])
        first = sum(len(each.actions.components) for each in earlier)
        first_real = len(whole.spec.components) + sum(len(each.actions.low) for each in earlier)
        columns = [
            *range(first, first + len(own.actions.components)),
            *range(first_real, first_real + len(own.actions.low)),
        ]
        bit = sum(each.actions.bits for each in earlier)
        places: dict[str, Any] = {"columns": columns, "bits": slice(bit, bit + own.actions.bits)}
        return replace(cls(**asdict(own) | places), spec=whole.spec, number=number)

    def fields(self, observation: Any) -> dict[str, np.ndarray]:
        fields = {name: np.zeros(box.shape, box.dtype) for name, box in self.spec.fields.items()}
        fields[ROLE][self.number] = 1
        return fields | super().fields(observation)

    @cached_property
    def _first_values(self) -> np.ndarray:
        return bit_meanings(self.spec.components)[1] == 0 if self.spec.components else np.zeros(0)

    def flat_mask(self, mask: Any) -> Any:
        flat = self._first_values.astype(np.bool_)
        flat[self.bits] = super().flat_mask(mask)
        return flat

    def own_mask(self, spec: Spec, flat: np.ndarray) -> Any:
        return super().own_mask(spec, flat[self.bits])

    def own_action(self, row: np.ndarray | Sequence[float]) -> Any:
        return super().own_action(np.asarray(row)[self.columns])

    def own_actions(self, actions: np.ndarray) -> list[Any]:
        return super().own_actions(actions[..., self.columns])

    def components(self, action: Any) -> Any:
        row = first_action(self.spec)
        row[self.columns] = super().components(action)
        return row


def pettingzoo_mask(spec: Spec, flat: np.ndarray) -> Any:
    """A mask as `Space.sample` takes it: int8, and a tuple for MultiDiscrete."""
    mask = flat.astype(np.int8)
    return mask if isinstance(spec.action_space, spaces.Discrete) else tuple(split_mask(spec, mask))


def translate_spaces(
    observation_space: spaces.Space, action_space: spaces.Space, **details: Any
) -> Spec:
    """The spec for an env's own spaces. `details` are the other fields of `Spec`."""
    actions, boxes = Actions(action_space), dict[str, Any]()
    found, holds_mask = _read_observation(observation_space, boxes)
    translation = Translation(found, *_plain_actions(action_space, holds_mask))
    is_discrete, count = isinstance(action_space, spaces.Discrete), actions.bits
    return Spec(
        spaces.Dict(boxes) if len(boxes) > 1 else boxes[OBSERVATION],
        spaces.Discrete(count)
        if is_discrete
        else flat_action_space(actions.components, actions.low, actions.high),
        translation=translation.to_json(),
        action_groups=_plane_groups(boxes.get(MASK_PLANES), count) if is_discrete else (),
        **details,
    )


def translate_seats(
    by_agent: Mapping[Any, tuple[spaces.Space, spaces.Space]], **details: Any
) -> Spec:
    """`translate_spaces`, for each agent's observation space and action space."""
    each = list(by_agent.values())
    firsts = [each.index(own) for own in each]
    if not any(firsts):
        return translate_spaces(*each[0], **details)
    names, roles = list(map(str, by_agent)), []
    boxes: dict[str, Any] = {ROLE: spaces.Box(0, 1, (len(set(firsts)),), np.uint8)}
    for first in dict.fromkeys(firsts):
        observation_space, action_space = each[first]
        Actions(action_space)
        found, holds_mask = _read_observation(observation_space, boxes, names[first])
        for leaf in found:
            box = boxes[leaf.field]
            low, high = np.minimum(box.low, 0), np.maximum(box.high, 0)
            boxes[leaf.field] = spaces.Box(
                low.astype(box.dtype), high.astype(box.dtype), dtype=box.dtype
            )
        seats = tuple(seat for seat, own in enumerate(firsts) if own == first)
        own = Translation(found, (), (), holds_mask, StoredSpace.of(action_space))
        roles.append(Role(seats, tuple(names[seat] for seat in seats), own))
    return Spec(
        spaces.Dict(boxes),
        _joined([role.translation for role in roles]),
        translation=Translation((), (), (), False, roles=tuple(roles)).to_json(),
        **details,
    )


def _plain_actions(space: spaces.Space, holds_mask: bool) -> tuple[Any, ...]:
    """The fields of a `Translation` after its leaves."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return space.shape or (), choices(space)[1], holds_mask
    return (), (), holds_mask, StoredSpace.of(space)


def _joined(translations: Sequence[Translation]) -> Any:
    """The action space of a spec that has the parts of them all."""
    each = [translation.actions for translation in translations]
    return flat_action_space(
        [size for own in each for size in own.components],
        [bound for own in each for bound in own.low],
        [bound for own in each for bound in own.high],
    )


def _read_observation(
    space: spaces.Space, boxes: dict[str, Any], *role: str
) -> tuple[tuple[Leaf, ...], bool]:
    """Its leaves, whose Boxes are added to `boxes`, and whether it holds a mask."""
    found = dict(leaves(space, "observation"))
    features = {path: own for path, own in found.items() if path[:1] != (ACTION_MASK,)} or found
    if not features:
        raise SparringError("The observation space is empty. Give the env something to observe.")
    read = []
    for path, own in features.items():
        check_leaf("observation", path, own)
        words = (*role, *(map(str, path) if len(features) > 1 else [OBSERVATION]))
        name = "/".join(words).replace(".", "_")  # torch allows no dot in the name of a module.
        while name in boxes:
            name += "_"
        sizes, starts = choices(own)
        read.append(Leaf(name, path, own.shape or (), sizes, starts))
        boxes[name] = _box(own, sizes)
    return tuple(read), len(features) < len(found)


def _plane_groups(mask_planes: spaces.Box | None, actions: int) -> tuple[int, ...]:
    """Action 0, each plane's tiles, and each action after them, where the env has such planes."""
    if mask_planes is None or len(mask_planes.shape) != GRID_AXES:
        return ()
    planes, rows, columns = mask_planes.shape
    others = actions - 1 - planes * rows * columns
    return (1, *[rows * columns] * planes, *[1] * others) if others >= 0 else ()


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
