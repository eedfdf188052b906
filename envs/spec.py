"""What a batch's seats see and do."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from envs.errors import SparringError
from envs.grid import Block, Grid, find_blocks

#: The key of a Box observation among the observation arrays.
OBSERVATION = "observation"
#: Where PettingZoo's convention puts the mask, in an observation or in `info`.
ACTION_MASK = "action_mask"
#: Where RoyaleGym's convention repeats the mask, from action 1 on, as [plane, row, column].
MASK_PLANES = "mask_planes"
#: Where seats have different spaces: the field that says, one-hot, which of them a seat has.
ROLE = "role"
DEFAULT_MAX_DECISIONS = 10_000

ActionSpace = spaces.Discrete | spaces.MultiDiscrete | spaces.Box | spaces.Tuple


@dataclass(frozen=True)
class Variants:
    """An env's option whose values each have an observation of another size, and own policies."""

    option: str
    #: The observation's size by value. The default comes first.
    sizes: Mapping[str, int]
    #: A value as the user wrote it, to one of those.
    read: Callable[[Any], str]

    @property
    def default(self) -> str:
        return next(iter(self.sizes))

    def chosen(self, options: Mapping[str, Any]) -> str:
        return self.read(options.get(self.option, self.default))

    def with_shape(self, shape: Any) -> str | None:
        return next((value for value, size in self.sizes.items() if [size] == list(shape)), None)

    def check(self, whose: str, theirs: Any, ours: Any) -> None:
        """Raises if `whose` observations, of the shape `theirs`, are another value's than ours."""
        made_for, used_with = self.with_shape(theirs), self.with_shape(ours)
        if made_for and used_with and made_for != used_with:
            raise SparringError(
                f"{whose} is for {self.option}={made_for}, but this env has "
                f"{self.option}={used_with}. Give the env {self.option}={made_for}, or use one "
                f"that was made for {used_with}."
            )


class Wrapped(NamedTuple):
    """One of our envs, under a user's wrappers that leave its spaces as they are."""

    env_id: str
    #: Which of its pretrained policies suits its options.
    variant: str | None


@dataclass(frozen=True)
class Spec:
    """One seat's spaces, and the names of what a batch reports."""

    #: A Box, or a flat Dict of Boxes.
    observation_space: spaces.Box | spaces.Dict
    #: A Box is flat, float32 and bounded. A Tuple is a MultiDiscrete and then such a Box.
    action_space: ActionSpace
    seats: int = 1
    #: For an action component whose mask depends on an earlier one: that earlier component.
    depends_on: Mapping[int, int] = field(default_factory=dict)
    #: The kinds of decision, which `Buffers.routes` indexes.
    routes: tuple[str, ...] = ("action",)
    reward_terms: tuple[str, ...] = ()
    #: The game's own figures, which `Buffers.stats` holds.
    stats: tuple[str, ...] = ()
    #: Stats that the env's options rule out. JSON keeps them, and tables show them only if nonzero.
    hidden_stats: tuple[str, ...] = field(default=(), compare=False)
    #: For a stat that is an index: the names that it indexes.
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: The stat that ranks finished games, if there is one: see `score_name`.
    score: str | None = None
    #: Where a game is a match of many episodes: the reward term that is 1 for winning one.
    round_term: str | None = None
    #: The decisions after which an episode is truncated.
    max_decisions: int = DEFAULT_MAX_DECISIONS
    #: How many built-in agents can take a hand-over: see `envs.masks.is_hand_over`.
    hand_overs: int = 0
    #: For a user's env, how its own spaces map to these, as JSON: see `envs.translation`.
    #: An export keeps it, so that a loaded bot takes the env's own observation.
    translation: Mapping[str, Any] | None = None
    #: The map, if the game has one.
    grid: Grid | None = None
    #: Whether a move is a tick of one clock, which runs for the seats that are not acting too.
    real_time: bool = False
    #: For a Discrete space whose actions are a choice and then its target: the sizes of the runs of
    #: actions that share a choice. Greedy play takes the likeliest run, and then its likeliest
    #: action, since a choice with many good targets would otherwise lose to one with none.
    action_groups: tuple[int, ...] = ()
    #: Where the first group is waiting, which is on offer again a moment later: how likely it must
    #: be for greedy play to take it. A policy that waits four times in five means to act soon, and
    #: its likeliest choice would be to wait for ever.
    waits_above: float | None = None
    #: Whether a caller who plays one seat takes each in turn. If not, it always has the first.
    rotates_seats: bool = True
    #: For rules that another program has: its versions, by name. Runs and replays record them.
    engine: Mapping[str, str] = field(default_factory=dict)
    #: For one of our envs under a user's wrappers, which would otherwise be ranked by return.
    ranks_by_outcome: bool = False
    wraps: Wrapped | None = None
    #: In a batch that shows one seat of several: the name of the agent in the others.
    opponent: str | None = None
    variants: Variants | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.grid is not None:
            self.grid_blocks(self.grid)
        groups = self.action_groups
        if groups and (min(groups) < 1 or (sum(groups),) != self.components):
            raise SparringError(
                f"action_groups is {groups}, and the actions are {self.action_space}. Give sizes "
                "that add up to a Discrete space's."
            )
        if self.waits_above is not None and not (len(groups) > 1 and 0 < self.waits_above < 1):
            raise SparringError(
                f"waits_above is {self.waits_above}. Give a probability between 0 and 1, and "
                "action_groups whose first is waiting."
            )

    def grid_blocks(self, grid: Grid) -> tuple[Block, Block | None]:
        """Where in the observation the grid's planes lie, and its pieces if it has any."""
        shapes = {name: box.shape for name, box in self.fields.items()}
        return find_blocks(grid, shapes, self.components)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of an observation that is one array, or else ()."""
        return self.observation_space.shape or ()

    @property
    def variant(self) -> str | None:
        return self.variants.with_shape(self.shape) if self.variants else None

    def check_variant(self, whose: str, theirs: object) -> None:
        """Names the option that differs, where that is why `whose` observations do not fit.

        `theirs` is their Spec, or a stored description that gives their shape as in `[1864]`.
        """
        if self.variants:
            text = theirs.describe_observation() if isinstance(theirs, Spec) else str(theirs)
            for size in self.variants.sizes.values():
                if f"[{size}]" in text:
                    self.variants.check(whose, [size], self.shape)

    def describe_observation(self) -> str:
        boxes = {name: f"{box.dtype}{list(box.shape)}" for name, box in self.fields.items()}
        if isinstance(self.observation_space, spaces.Box):
            return boxes[OBSERVATION]
        return ", ".join(f"{name}: {box}" for name, box in boxes.items())

    def describe(self) -> str:
        # NumPy breaks a long list of sizes into lines.
        actions = " ".join(str(self.action_space).split())
        return f"observation {self.describe_observation()} and actions {actions}"

    @property
    def score_name(self) -> str:
        """What ranks finished games. A user's env says what it wants only through its rewards."""
        by_outcome = self.translation is None or self.ranks_by_outcome
        return self.score or ("outcome" if by_outcome else "return")

    def label(self, stat: str, index: float) -> str:
        """The name that a labelled stat's value stands for, or "" if it stands for none."""
        names = self.labels[stat]
        return names[int(index)] if 0 <= index < len(names) else ""

    @cached_property
    def fields(self) -> dict[str, spaces.Box]:
        """The observation arrays by name."""
        if isinstance(self.observation_space, spaces.Box):
            return {OBSERVATION: self.observation_space}
        return dict(self.observation_space.spaces)  # type: ignore[arg-type]

    @cached_property
    def components(self) -> tuple[int, ...]:
        """How many values each discrete component of an action has."""
        space: Any = self.action_space
        space = space[0] if isinstance(space, spaces.Tuple) else space
        if isinstance(space, spaces.Discrete):
            return (int(space.n),)
        return () if isinstance(space, spaces.Box) else tuple(map(int, space.nvec.ravel()))

    @cached_property
    def continuous(self) -> spaces.Box | None:
        """The continuous part of an action, which has no mask."""
        space: Any = self.action_space
        space = space[1] if isinstance(space, spaces.Tuple) else space
        return space if isinstance(space, spaces.Box) else None

    @cached_property
    def reals(self) -> int:
        """How many continuous numbers an action has."""
        return 0 if self.continuous is None else self.continuous.low.size

    @cached_property
    def action_width(self) -> int:
        """An action is a row: the value of each component, and then the reals."""
        return len(self.components) + self.reals

    @cached_property
    def action_dtype(self) -> np.dtype:
        return np.dtype(np.float32) if self.reals else self.component_dtype

    @cached_property
    def component_dtype(self) -> np.dtype:
        fits = max(self.components, default=1) <= np.iinfo(np.uint16).max + 1
        return np.dtype(np.uint16 if fits else np.uint32)

    @cached_property
    def flat_mask_bits(self) -> int:
        """The length of `action_masks()`: each component's values, one component after another."""
        return sum(self.components)

    @cached_property
    def mask_tables(self) -> dict[int, int]:
        """For a dependent component, the bit at which its [earlier value, value] table starts.

        The tables follow the flat mask, which allows a value if any row of its table does.
        """
        starts, bit = {}, self.flat_mask_bits
        for component, earlier in sorted(self.depends_on.items()):
            starts[component] = bit
            bit += self.components[earlier] * self.components[component]
        return starts

    @cached_property
    def mask_bits(self) -> int:
        sizes = self.components
        return self.flat_mask_bits + sum(sizes[a] * sizes[b] for a, b in self.depends_on.items())

    @cached_property
    def mask_bytes(self) -> int:
        return (self.mask_bits + 7) // 8


def flat_action_space(
    components: Sequence[int], low: Sequence[float] = (), high: Sequence[float] = ()
) -> ActionSpace:
    """The `Spec.action_space` with these components, and reals within these bounds."""
    if not len(low):
        return spaces.MultiDiscrete(list(components))
    box = spaces.Box(np.array(low, np.float32), np.array(high, np.float32))
    return spaces.Tuple((spaces.MultiDiscrete(list(components)), box)) if len(components) else box


def pack_masks(masks: np.ndarray) -> np.ndarray:
    """Booleans to bytes along the last axis: action `a` is bit `a % 8` of byte `a // 8`."""
    return np.packbits(masks, axis=-1, bitorder="little")


def unpack_masks(packed: np.ndarray, bits: int) -> np.ndarray:
    return np.unpackbits(packed, axis=-1, count=bits, bitorder="little").view(np.bool_)
