"""The arrays that a batch writes into."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from envs.errors import SparringError
from envs.spec import Spec

Allocator = Callable[[tuple[int, ...], np.dtype], np.ndarray]
OBSERVATIONS = "observations."


@dataclass(frozen=True)
class Buffers:
    """The result of each slot's last step or reset. The comments give type and shape."""

    #: By `Spec.fields`: [slot, seat, ...].
    observations: dict[str, np.ndarray]
    #: uint8 [slot, seat]: the kind of decision. In a truncated episode, `batches.out_of_game` for
    #: a seat whose own game had ended, so that nothing more is expected for it.
    routes: np.ndarray
    #: uint8 [slot, seat, mask_bytes]: legal actions, as `pack_masks` packs them.
    masks: np.ndarray
    #: bool [slot, seat]. No seat acts in a slot that has ended, or that waits on a slow backend.
    acting: np.ndarray
    #: float32 [slot, seat]: paid by this step alone, to every seat, acting or not.
    rewards: np.ndarray
    #: float32 [slot, seat, term]: the reward's terms, before weighting.
    reward_terms: np.ndarray
    #: int32 [slot]: moves that this step played: one, and the forced ones after it.
    elapsed: np.ndarray
    #: bool [slot]
    terminated: np.ndarray
    #: bool [slot]. The observation and mask are still those of a live position.
    truncated: np.ndarray
    #: bool [slot]: truncated by a fault, which `Batch.failure` names.
    failed: np.ndarray
    #: bool [slot]: the episode that ended was its game's last.
    game_over: np.ndarray
    #: int8 [slot, seat]: once an episode has ended, 1 for a win, -1 for a loss, otherwise 0.
    outcomes: np.ndarray
    #: float32 [slot, stat]: by `Spec.stats`, for the game so far.
    stats: np.ndarray

    @classmethod
    def allocate(cls, spec: Spec, slots: int, zeros: Allocator = np.zeros) -> Buffers:
        """Makes each array with `zeros(shape, dtype)`, in the order of `layout`."""
        arrays = {name: zeros(*form) for name, form in layout(spec, slots).items()}
        observations = {name: arrays.pop(OBSERVATIONS + name) for name in spec.fields}
        return cls(observations, **arrays)

    def arrays(self) -> dict[str, np.ndarray]:
        """Every array, under its name in `layout`."""
        named = {OBSERVATIONS + name: array for name, array in self.observations.items()}
        return named | {each.name: getattr(self, each.name) for each in fields(self)[1:]}

    @property
    def ended(self) -> np.ndarray:
        """bool [slot]: the slots that need a reset."""
        return self.terminated | self.truncated

    def award(self, slot: int, outcomes: Sequence[int] | np.ndarray) -> None:
        """Ends a slot's game from outside its rules, with these outcomes by seat."""
        self.truncated[slot], self.game_over[slot] = not self.terminated[slot], True
        self.acting[slot], self.outcomes[slot] = False, outcomes

    def part(self, slots: slice) -> Buffers:
        """Views of some slots."""
        observations = {name: array[slots] for name, array in self.observations.items()}
        return Buffers(
            observations, *(getattr(self, each.name)[slots] for each in fields(self)[1:])
        )

    def copy_from(self, other: Buffers, slots: np.ndarray | slice = slice(None)) -> None:
        source = other.arrays()
        for name, array in self.arrays().items():
            array[slots] = source[name][slots]

    def check(self, spec: Spec, slots: int) -> None:
        """Raises unless a batch can write into every array as it stands."""
        arrays, wanted = self.arrays(), layout(spec, slots)
        if arrays.keys() != wanted.keys():
            odd = ", ".join(sorted(arrays.keys() ^ wanted.keys()))
            raise SparringError(f"The buffers and the env differ on {odd}. Use Buffers.allocate.")
        checked: dict[str, np.ndarray] = {}
        for name, array in arrays.items():
            shape, dtype = wanted[name]
            if fault := _fault(array, shape, dtype, checked):
                raise SparringError(
                    f"The buffer {name} {fault}. Pass a writable, C-contiguous {dtype} array of "
                    f"shape {shape}, with memory of its own."
                )
            checked[name] = array


def layout(spec: Spec, slots: int) -> dict[str, tuple[tuple[int, ...], np.dtype]]:
    """Each array's shape and type."""
    by_slot, by_seat = (slots,), (slots, spec.seats)
    shapes: dict[str, tuple[tuple[int, ...], object]] = {
        OBSERVATIONS + name: ((*by_seat, *box.shape), box.dtype)
        for name, box in spec.fields.items()
    }
    shapes |= {
        "routes": (by_seat, np.uint8),
        "masks": ((*by_seat, spec.mask_bytes), np.uint8),
        "acting": (by_seat, np.bool_),
        "rewards": (by_seat, np.float32),
        "reward_terms": ((*by_seat, len(spec.reward_terms)), np.float32),
        "elapsed": (by_slot, np.int32),
        "terminated": (by_slot, np.bool_),
        "truncated": (by_slot, np.bool_),
        "failed": (by_slot, np.bool_),
        "game_over": (by_slot, np.bool_),
        "outcomes": (by_seat, np.int8),
        "stats": ((slots, len(spec.stats)), np.float32),
    }
    return {name: (shape, np.dtype(kind)) for name, (shape, kind) in shapes.items()}  # type: ignore[call-overload]


def _fault(
    array: object, shape: tuple[int, ...], dtype: np.dtype, others: Mapping[str, np.ndarray]
) -> str | None:
    if not isinstance(array, np.ndarray):
        return f"is a {type(array).__name__}"
    if array.shape != shape:
        return f"has shape {array.shape}"
    if array.dtype != dtype:
        return f"has type {array.dtype}"
    if not (array.flags.c_contiguous and array.flags.aligned):
        return "is not contiguous and aligned"
    if not array.flags.writeable:
        return "is read-only"
    for name, other in others.items():
        if np.may_share_memory(array, other):
            return f"overlaps {name}"
    return None
