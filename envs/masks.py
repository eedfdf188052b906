"""Reading masks and choosing actions under them, for many rows at once."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Any

import numpy as np

from envs.errors import SparringError
from envs.extension import engine
from envs.spec import Spec, unpack_masks

#: As in native/core/game.h.
FIRST_HAND_OVER = 0xFF00
#: The score of an action that the mask forbids. NumPy takes an array faster than a number.
ILLEGAL = np.array(-np.inf, np.float32)
ONE = np.array(1)


def is_hand_over(spec: Spec, actions: np.ndarray) -> np.ndarray:
    """Which actions [..., component] let a built-in agent make a move of its own.

    Such an agent may do what the action space cannot express, so they lie outside it.
    """
    if not spec.hand_overs:
        return np.zeros(actions.shape[:-1], np.bool_)
    first = actions[..., 0].astype(np.int64)
    return (first >= FIRST_HAND_OVER) & (first < FIRST_HAND_OVER + spec.hand_overs)


def is_legal(spec: Spec, packed: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """For masks [row, byte] and actions [row, component]: whether each row's action is legal."""
    sizes = np.array(spec.components, np.int64)
    inside: Any = _is_inside(spec, actions).all(axis=1)
    handed_over = is_hand_over(spec, actions)
    actions = np.where(inside[:, None], actions[:, : len(sizes)], 0).astype(np.int64)
    bits = actions + (np.cumsum(sizes) - sizes)
    for component, earlier in spec.depends_on.items():
        row_start = spec.mask_tables[component] + actions[:, earlier] * sizes[component]
        bits[:, component] = row_start + actions[:, component]
    rows = np.arange(len(packed))[:, None]
    return handed_over | inside & (packed[rows, bits >> 3] >> (bits & 7) & 1).all(axis=1)


def _is_inside(spec: Spec, actions: np.ndarray) -> np.ndarray:
    """For each number of the actions [..., column]: whether the action space has it."""
    values, reals = actions[..., : len(spec.components)], actions[..., len(spec.components) :]
    inside = (values >= 0) & (values < np.array(spec.components, np.int64))
    if (box := spec.continuous) is None:
        return inside
    within = (reals >= box.low) & (reals <= box.high)
    return np.concatenate([inside & (values == np.rint(values)), within], axis=-1)


def split_mask(spec: Spec, flat: np.ndarray) -> list[np.ndarray]:
    """Each component's part of flat masks."""
    ends = np.cumsum(spec.components)
    return [flat[..., end - size : end] for size, end in zip(spec.components, ends, strict=True)]


def forced_actions(spec: Spec, packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which rows have just one legal action, and for those rows that action."""
    count = len(spec.components)
    forced = np.zeros(len(packed), np.bool_)
    actions = np.zeros((len(packed), spec.action_width), spec.action_dtype)
    if spec.reals:
        return forced, actions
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


def choose_actions(
    spec: Spec, scores: np.ndarray, uniforms: np.ndarray | None = None
) -> np.ndarray:
    """Actions [row, component], for logits [row, mask bit] that are -inf where the mask forbids.

    It samples by `uniforms[row, component]`. Without them, it takes each component's likeliest
    value in turn, and the lowest among equals. Unpacked masks will do for sampling evenly.
    `join_actions` adds any reals.
    """
    if not spec.components:
        return np.zeros((len(scores), 0), spec.component_dtype)
    if spec.action_groups and uniforms is None:
        scores = likeliest_group_only(spec, scores)
    if not spec.depends_on:
        return _pick(scores, spec.components, uniforms).astype(spec.component_dtype)
    actions = np.zeros((len(scores), len(spec.components)), spec.component_dtype)
    for component, size in enumerate(spec.components):
        column = slice(component, component + 1)
        given = component_scores(spec, scores, component, actions)
        actions[:, column] = _pick(
            given, (size,), None if uniforms is None else uniforms[:, column]
        )
    return actions


def sample_actions(spec: Spec, packed: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """Picks each number of an action evenly among its legal values, by `uniforms[row, column]`."""
    legal, count = unpack_masks(packed, spec.mask_bits), len(spec.components)
    if (box := spec.continuous) is None:
        return choose_actions(spec, legal, uniforms)
    reals = box.low + uniforms[:, count:] * (box.high - box.low)
    return join_actions(spec, choose_actions(spec, legal, uniforms[:, :count]), reals)


def first_action(spec: Spec) -> np.ndarray:
    """Every component's first value, and every real as near to 0 as its bounds allow."""
    return join_actions(spec, np.zeros(len(spec.components), np.int64), np.zeros(spec.reals))


def join_actions(spec: Spec, values: np.ndarray, reals: np.ndarray) -> np.ndarray:
    """Whole actions, from the components' values and from reals, which are clipped to bounds."""
    if (box := spec.continuous) is None:
        return values
    _check_finite(np.abs(reals))
    return np.concatenate([values, reals.clip(box.low, box.high)], axis=-1, dtype=np.float32)


def component_scores(
    spec: Spec, scores: np.ndarray, component: int, actions: np.ndarray
) -> np.ndarray:
    """One component's logits [row, value], given the earlier components in `actions`."""
    start, size = sum(spec.components[:component]), spec.components[component]
    own = scores[:, start : start + size]
    if (earlier := spec.depends_on.get(component)) is None:
        return own
    start, count = spec.mask_tables[component], spec.components[earlier]
    table = scores[:, start : start + count * size].reshape(-1, count, size)
    given = table[np.arange(len(scores)), actions[:, earlier]]
    return given if scores.dtype == np.bool_ else own + given


def group_scores(spec: Spec, scores: np.ndarray) -> np.ndarray:
    """For logits [N, action]: what greedy play ranks `Spec.action_groups` by, [N, group]."""
    best = np.maximum(scores.max(axis=1, keepdims=True), np.finfo(scores.dtype).min)
    weights = np.add.reduceat(np.exp(scores - best), _starts(spec.action_groups), axis=1)
    if (least := spec.waits_above) is not None:
        # The other groups together must outweigh waiting, whose odds are cut to even at `least`.
        others = weights[:, 1:]
        likeliest, total = others.max(axis=1), others.sum(axis=1)
        share = np.divide(likeliest, total, out=np.ones_like(total), where=total > 0)
        weights[:, 0] *= share * (1 - least) / least
    with np.errstate(divide="ignore"):
        return np.log(weights)


def likeliest_group_only(spec: Spec, scores: np.ndarray) -> np.ndarray:
    """The logits, with -inf outside each row's likeliest group."""
    chosen = group_scores(spec, scores).argmax(axis=1, keepdims=True)
    return np.where(group_of_each(spec) == chosen, scores, ILLEGAL)


@cache
def _starts(sizes: tuple[int, ...]) -> np.ndarray:
    return np.cumsum(sizes) - sizes


@lru_cache(maxsize=8)
def _bounds(sizes: tuple[int, ...], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each [row, component] starts in flattened scores, and those flat with the end added."""
    offsets = np.arange(rows)[:, None] * sum(sizes) + _starts(sizes)
    return offsets, np.append(offsets, rows * sum(sizes))


def _pick(scores: np.ndarray, sizes: tuple[int, ...], uniforms: np.ndarray | None) -> np.ndarray:
    """A value for each row and each of the independent components that lie side by side."""
    offsets, bounds = _bounds(sizes, len(scores))
    if uniforms is not None:
        return _sample(scores.ravel(), bounds, uniforms.ravel()).reshape(offsets.shape) - offsets
    if sizes.count(sizes[0]) == len(sizes):
        actions = scores.reshape(-1, len(sizes), sizes[0]).argmax(2)
    else:
        actions, start = np.empty(offsets.shape, np.int64), 0
        for component, size in enumerate(sizes):
            scores[:, start : start + size].argmax(1, actions[:, component])
            start += size
    # To argmax, a NaN is the greatest.
    _check_finite(scores.take(actions + offsets))
    return actions


def _sample(scores: np.ndarray, bounds: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """Draws a place in flat `scores` between each two `bounds`.

    For a bot's one row, the time goes on the number of NumPy calls and not on their work.
    """
    is_even = scores.dtype == np.bool_
    legal = (scores if is_even else scores != ILLEGAL).nonzero()[0]
    edges = legal.searchsorted(bounds)
    starts, ends = edges[:-1], edges[1:]
    counts = ends - starts
    if np.count_nonzero(counts) < len(counts):
        raise _empty_mask()
    if is_even:
        return legal[starts + (uniforms * counts).astype(np.int64)]
    logits, totals = scores[legal], np.zeros(len(legal) + 1)
    _check_finite(best := np.maximum.reduceat(logits, starts))
    totals[1:] = np.exp(logits - best.repeat(counts))
    np.add.accumulate(totals, out=totals)
    low = totals[starts]
    drawn = low + uniforms * (totals[ends] - low)
    # Rounding can carry the greatest draw to the end of its stretch.
    return legal[np.minimum(totals[1:].searchsorted(drawn, "right"), ends - ONE)]


def _check_finite(best: np.ndarray) -> None:
    if np.count_nonzero(np.isfinite(best)) < best.size:
        if (best < np.inf).all():
            raise _empty_mask()
        raise SparringError("The policy's scores are not finite. Check the observation for a NaN.")


def _empty_mask() -> SparringError:
    return SparringError("The action mask is empty. Ask only where an action is legal.")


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
    if isinstance(mask, tuple | list) and len(mask) and not np.isscalar(mask[0]):
        return np.concatenate([_joined(part) for part in mask])
    return np.asarray(mask).ravel()


def not_a_mask(entry: float) -> SparringError:
    return SparringError(f"The action mask holds {entry:g}. Use 1 for legal and 0 for illegal.")


def flatten_mask(mask: Any, bits: int) -> np.ndarray:
    """A user's mask as `bits` booleans."""
    if type(mask) is np.ndarray and mask.dtype == np.bool_ and mask.shape == (bits,):
        return mask
    entries = mask_entries(mask, bits)
    allowed = entries != 0
    if (odd := entries != allowed).any():
        raise not_a_mask(entries[odd][0])
    return allowed


def legal_row(spec: Spec, mask: Any) -> np.ndarray:
    """A user's flat mask, or None for all legal, as the booleans [1, Spec.mask_bits]."""
    if mask is None:
        return np.ones((1, spec.mask_bits), np.bool_)
    flat = flatten_mask(mask, spec.flat_mask_bits)
    return (
        flat.take(_flat_bits(spec.components, *spec.depends_on.items()))
        if spec.depends_on
        else flat[None]
    )


@cache
def _flat_bits(sizes: tuple[int, ...], *depends_on: tuple[int, int]) -> np.ndarray:
    """[1, mask bit]: the bit of the flat mask that it repeats. A table's rows are all alike."""
    parts = np.split(np.arange(sum(sizes)), _starts(sizes)[1:])
    tables = [np.tile(parts[late], sizes[early]) for late, early in sorted(depends_on)]
    return np.concatenate(parts + tables)[None]


def read_actions(spec: Spec, actions: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A user's actions as an array [*shape, column], each inside the action space."""
    count = spec.action_width
    try:
        array = np.asarray(actions)
    except (TypeError, ValueError):
        array = np.empty(0, object)
    if array.dtype.kind not in ("iuf" if spec.reals else "iu"):
        shown = array.dtype if array.size > count else repr(actions)
        kind, fix = ("numbers", "an array") if spec.reals else ("whole numbers", "int")
        raise SparringError(f"An action must be of {kind}, not {shown}. Convert it to {fix}.")
    if array.size != count * int(np.prod(shape)) or array.shape[: len(shape)] != shape:
        wanted = (*shape, *((count,) if spec.reals else spec.action_space.shape or ()))
        raise SparringError(f"The actions have shape {array.shape}. Pass shape {wanted}.")
    array = as_float32(array) if spec.reals else array
    array = array.reshape(*shape, count)
    outside = ~(_is_inside(spec, array).all(axis=-1) | is_hand_over(spec, array))
    if outside.any():
        action = array[outside][0].squeeze().tolist()
        fix = "Keep it finite and in bounds" if spec.reals else "Pick one that the mask allows"
        raise SparringError(f"Action {action} is outside {spec.action_space}. {fix}.")
    return array.astype(spec.action_dtype)


def as_float32(actions: np.ndarray) -> np.ndarray:
    """A number that is too large becomes infinite, which no action space holds."""
    if actions.dtype == np.float32:
        return actions
    with np.errstate(over="ignore"):
        return actions.astype(np.float32)


def legal_pairs(packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and the bit of every set bit, in order."""
    if packed.strides[1] != 1:
        packed = np.ascontiguousarray(packed)
    pairs: Any = engine().kernels.legal_pairs(packed)
    return pairs[0], pairs[1]
