"""The checks that batches make on their options, and on the arguments of `step` and `reset`."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import numpy as np

from envs.batch import Batch, Seeds, Where
from envs.errors import SparringError, unknown, whole_number
from envs.masks import as_float32

#: native/core/bindings/batch.h refuses more as well, for a caller that bypasses Python.
MAX_THREADS = 1024
MAX_SEED = 2**64 - 1
KIND_NAMES = {"b": "booleans", "iu": "integers", "iuf": "numbers"}


def check_known(kind: str, names: Iterable[object], known: Collection[str]) -> None:
    for name in names:
        if name not in tuple(known):
            raise unknown(kind, name, known)


def checked_array(name: str, values: object, shape: tuple[int, ...], kinds: str) -> np.ndarray:
    """A contiguous array of `shape`, whose trailing axes of length one may be left out."""
    array = np.ascontiguousarray(values)
    if array.shape == shape and array.dtype.kind in kinds:
        return array
    fits = array.shape == shape[: array.ndim] and all(size == 1 for size in shape[array.ndim :])
    if not (fits and array.dtype.kind in kinds):
        raise SparringError(
            f"{name} has shape {array.shape} and type {array.dtype}. Pass "
            f"{KIND_NAMES[kinds]} of shape {shape}."
        )
    return array.reshape(shape)


def cast_exactly(name: str, values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """`values` as `dtype`. A float may be rounded to a shorter float, and nothing else changed."""
    if values.dtype == dtype:
        return values
    if "f" in (values.dtype.kind, dtype.kind):
        with np.errstate(all="ignore"):
            cast = values.astype(dtype)
    else:
        cast = values.astype(dtype)
    changed = np.isinf(cast) > np.isinf(values) if dtype.kind == "f" else cast != values
    if np.count_nonzero(changed):
        raise SparringError(
            f"{name} holds {values[changed][0]}, which its type, {dtype}, cannot. Correct the "
            "value, or give the observation space a dtype that holds it."
        )
    return cast


def checked_slot(batch: Batch, slot: object) -> int:
    return whole_number("slot", slot, 0, batch.slots - 1)


def chosen_slots(batch: Batch, where: Where) -> np.ndarray:
    """`where` as booleans by slot, in an array that no step will write to."""
    if where is None:
        return np.ones(batch.slots, np.bool_)
    return checked_array("where", where, (batch.slots,), "b").copy()


def checked_where(batch: Batch, where: Where) -> Where:
    return None if where is None else checked_array("where", where, (batch.slots,), "b")


def checked_seeds(batch: Batch, seeds: Seeds) -> Seeds:
    if seeds is None:
        return None
    seeds = checked_array("seeds", seeds, (batch.slots,), "iu")
    if seeds.min() < 0:
        raise SparringError(f"The seed {seeds.min()} is negative. Use 0 or more.")
    return seeds.astype(np.uint64)


def checked_actions(
    batch: Batch, actions: np.ndarray, where: np.ndarray, started: np.ndarray
) -> np.ndarray:
    """Raises unless every slot in `where` is live and every action played there is legal."""
    actions = action_array(batch, actions)
    batch.rows.check(actions, where, started)
    return actions.astype(batch.spec.action_dtype)


def action_array(batch: Batch, actions: np.ndarray) -> np.ndarray:
    """`actions` as native code takes them: [slot, seat, column], int64 or with reals float32."""
    spec = batch.spec
    shape = (batch.slots, spec.seats, spec.action_width)
    if spec.reals:
        return as_float32(checked_array("actions", actions, shape, "iuf"))
    return checked_array("actions", actions, shape, "iu").astype(np.int64, copy=False)
