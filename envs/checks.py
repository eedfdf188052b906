"""The checks on `step` and `reset` that every batch written in Python shares."""

from __future__ import annotations

import numpy as np

from envs.batch import Batch
from envs.errors import SparringError
from envs.masks import is_legal


def chosen_slots(batch: Batch, where: np.ndarray | None) -> np.ndarray:
    """`where` as booleans by slot, in an array that no step will write to."""
    if where is None:
        return np.ones(batch.slots, np.bool_)
    where = np.array(where)
    if where.dtype != np.bool_ or where.shape != (batch.slots,):
        raise SparringError(
            f"where is {where.dtype} of shape {where.shape}. Pass {batch.slots} booleans."
        )
    return where


def checked_seeds(batch: Batch, seeds: np.ndarray | None) -> np.ndarray | None:
    if seeds is None:
        return None
    seeds = np.asarray(seeds)
    if seeds.shape != (batch.slots,) or seeds.dtype.kind not in "iu" or (seeds < 0).any():
        raise SparringError(
            f"The seeds are {seeds.dtype} of shape {seeds.shape}. Pass a uint64 for each of the "
            f"{batch.slots} slots."
        )
    return seeds.astype(np.uint64)


def check_step(batch: Batch, actions: np.ndarray, where: np.ndarray, started: np.ndarray) -> None:
    """Raises unless every slot in `where` is live and every action played there is legal."""
    spec, buffers = batch.spec, batch.buffers
    shape = (batch.slots, spec.seats, len(spec.components))
    if not isinstance(actions, np.ndarray) or actions.shape != shape or actions.dtype.kind not in "iu":
        raise SparringError(f"The actions must be an array of whole numbers, of shape {shape}.")
    if (idle := where & (buffers.ended | ~started)).any():
        slot = int(idle.argmax())
        cause = "has ended its episode" if started[slot] else "has not been reset"
        raise SparringError(f"Slot {slot} {cause}. Call reset before step.")
    rows = buffers.acting & where[:, None]
    legal = is_legal(spec, buffers.masks[rows], actions[rows])
    if not legal.all():
        slot, seat = np.argwhere(rows)[legal.argmin()]
        raise SparringError(
            f"Action {actions[slot, seat].squeeze().tolist()} is illegal in slot {slot}. "
            "Pick one that the mask allows."
        )
