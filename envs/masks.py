"""Questions about packed masks, answered for many rows at once."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from envs.errors import SparringError
from envs.spec import Spec, unpack_masks

#: As in native/core/game.h.
FIRST_HAND_OVER = 0xFF00


def is_hand_over(spec: Spec, actions: np.ndarray) -> np.ndarray:
    """Which actions [..., component] let a built-in agent make a move of its own.

    Such an agent may do what the action space cannot express, so they lie outside it.
    """
    first = actions[..., 0].astype(np.int64)
    return (first >= FIRST_HAND_OVER) & (first < FIRST_HAND_OVER + spec.hand_overs)


def is_legal(spec: Spec, packed: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """For masks [row, byte] and actions [row, component]: whether each row's action is legal."""
    sizes = np.array(spec.components)
    handed_over = is_hand_over(spec, actions)
    actions = actions.astype(np.int64)
    inside = ((actions >= 0) & (actions < sizes)).all(axis=1)
    actions[~inside] = 0
    bits = actions + (np.cumsum(sizes) - sizes)
    for component, earlier in spec.depends_on.items():
        row_start = spec.mask_tables[component] + actions[:, earlier] * sizes[component]
        bits[:, component] = row_start + actions[:, component]
    rows = np.arange(len(packed))[:, None]
    return handed_over | inside & (packed[rows, bits >> 3] >> (bits & 7) & 1).all(axis=1)


def split_mask(spec: Spec, flat: np.ndarray) -> list[np.ndarray]:
    """Each component's part of flat masks."""
    ends = np.cumsum(spec.components)
    return [flat[..., end - size : end] for size, end in zip(spec.components, ends, strict=True)]


def forced_actions(spec: Spec, packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which rows have just one legal action, and for those rows that action."""
    count = len(spec.components)
    forced = np.zeros(len(packed), np.bool_)
    actions = np.zeros((len(packed), count), spec.action_dtype)
    # Most rows show by their bytes alone that they have too many bits.
    used_bytes = (packed[:, : spec.flat_mask_bits // 8] != 0).view(np.uint8)
    few = np.flatnonzero(used_bytes.sum(axis=1, dtype=np.uint32) <= count)
    rows, bits = legal_pairs(packed[few])
    flat = bits < spec.flat_mask_bits
    rows, bits = few[rows[flat]], bits[flat]
    forced[np.bincount(rows, minlength=len(packed)) == count] = True
    components, values = bit_meanings(spec.components)
    only = forced[rows]
    actions[rows[only], components[bits[only]]] = values[bits[only]]
    return forced, actions


@cache
def bit_meanings(components: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """For each bit of a flat mask: its component, and that component's value."""
    values = np.concatenate([np.arange(size) for size in components])
    return np.repeat(np.arange(len(components)), components), values


def group_of_each(spec: Spec) -> np.ndarray:
    """For each action: its place in `Spec.action_groups`."""
    return bit_meanings(spec.action_groups)[0]


def sample_actions(spec: Spec, packed: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """Picks each component evenly among its legal values, by `uniforms[row, component]`."""
    bits = unpack_masks(packed, spec.mask_bits)
    actions = np.zeros(uniforms.shape, np.int64)
    for component, allowed in enumerate(split_mask(spec, bits)):
        if component in spec.depends_on:
            size = spec.components[component]
            starts = spec.mask_tables[component] + actions[:, spec.depends_on[component]] * size
            allowed = np.take_along_axis(bits, starts[:, None] + np.arange(size), axis=1)
        ranks = allowed.cumsum(axis=1, dtype=np.int32)
        picks = (uniforms[:, component] * ranks[:, -1]).astype(np.int32)
        actions[:, component] = (ranks > picks[:, None]).argmax(axis=1)
    return actions.astype(spec.action_dtype)


def mask_entries(mask: Any, bits: int) -> np.ndarray:
    """A user's mask (flat, or one part for each component) as `bits` numbers."""
    try:
        flat = _joined(mask)
    except (TypeError, ValueError):
        flat = np.empty(0, object)
    if flat.dtype.kind not in "biuf":
        raise SparringError("The action mask is not an array. Give a 0 or 1 for each action.")
    if flat.size != bits:
        raise SparringError(
            f"The action mask has {flat.size} entries, not {bits}. Give a 0 or 1 for each action."
        )
    return flat


def _joined(mask: Any) -> np.ndarray:
    if isinstance(mask, tuple | list) and len(mask) and np.ndim(mask[0]):
        return np.concatenate([_joined(part) for part in mask])
    return np.asarray(mask).ravel()


def not_a_mask(entry: float) -> SparringError:
    return SparringError(f"The action mask holds {entry:g}. Use 1 for legal and 0 for illegal.")


def flatten_mask(mask: Any, bits: int) -> np.ndarray:
    """A user's mask as `bits` booleans."""
    entries = mask_entries(mask, bits)
    allowed = entries != 0
    if (odd := entries != allowed).any():
        raise not_a_mask(entries[odd][0])
    return allowed


def read_actions(spec: Spec, actions: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A user's actions as an array [*shape, component], each inside the action space."""
    count = len(spec.components)
    try:
        array = np.asarray(actions)
    except (TypeError, ValueError):
        array = np.empty(0, object)
    if array.dtype.kind not in "iu":
        shown = array.dtype if array.size > count else repr(actions)
        raise SparringError(f"An action must be of whole numbers, not {shown}. Convert it to int.")
    if array.size != count * int(np.prod(shape)) or array.shape[: len(shape)] != shape:
        wanted = (*shape, *(spec.action_space.shape or ()))
        raise SparringError(f"The actions have shape {array.shape}. Pass shape {wanted}.")
    array = array.reshape(*shape, count)
    outside = ((array < 0) | (array >= np.array(spec.components))).any(axis=-1)
    outside &= ~is_hand_over(spec, array)
    if outside.any():
        action = array[outside][0].squeeze().tolist()
        raise SparringError(
            f"Action {action} is outside {spec.action_space}. Pick one that the mask allows."
        )
    return array.astype(spec.action_dtype)


def legal_pairs(packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and the bit of every set bit, in order. Only bytes that hold one are unpacked."""
    flat = packed.reshape(-1)
    used = np.flatnonzero(flat != 0)
    found = np.flatnonzero(np.unpackbits(flat[used], bitorder="little").view(np.bool_))
    places = used[found >> 3]
    rows = places // packed.shape[1]
    return rows, (places - rows * packed.shape[1]) * 8 + (found & 7)
