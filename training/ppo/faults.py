"""Checks for values that would ruin the weights, and their error messages."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from torch import Tensor

from envs.buffers import Buffers
from envs.errors import SparringError
from envs.masks import split_mask
from envs.spec import Spec, unpack_masks


class StepFault(Exception):
    """The end of a sentence, which the model begins with the env and the step."""

    #: Set where other work may have counted more steps since.
    step: int | None = None


@contextmanager
def at_step(step: int) -> Iterator[None]:
    try:
        yield
    except StepFault as fault:
        fault.step = step
        raise


@contextmanager
def blaming_the_env() -> Iterator[None]:
    try:
        yield
    except SparringError as error:
        raise StepFault(f"the env failed: {error}") from error


def check_finite(buffers: Buffers, first_slot: int = 0) -> None:
    named = {"reward": buffers.rewards}
    for name, array in buffers.observations.items():
        if array.dtype.kind == "f":
            named["observation" if len(buffers.observations) == 1 else f"field {name!r}"] = array
    for name, array in named.items():
        finite = np.isfinite(array)
        if finite.all():
            continue
        bad = ~finite.reshape(len(array), -1).all(axis=1)
        if array is not buffers.rewards:
            # Nothing reads the observation that ends an episode for good.
            bad &= ~buffers.terminated
        for slot in np.flatnonzero(bad):
            raise StepFault(
                f"slot {first_slot + slot}'s {name} holds {array[slot][~finite[slot]][0]}. Make "
                "the env give finite numbers."
            )


def check_masks(spec: Spec, buffers: Buffers, first_slot: int = 0) -> None:
    """Every component needs a legal value, whichever legal value an earlier one takes."""
    bits = unpack_masks(buffers.masks[:, 0], spec.mask_bits)
    parts = split_mask(spec, bits)
    able = np.all([part.any(axis=1) for part in parts], axis=0)
    for component, start in spec.mask_tables.items():
        earlier, size = parts[spec.depends_on[component]], spec.components[component]
        table = bits[:, start : start + earlier.shape[1] * size].reshape(len(bits), -1, size)
        able &= (table.any(axis=2) | ~earlier).all(axis=1)
    for slot in np.flatnonzero(buffers.acting[:, 0] & ~able):
        raise StepFault(
            f"slot {first_slot + slot} has to act, but its mask is empty. Make the env allow an "
            "action, or end the episode."
        )


def check_returns(returns: Tensor) -> None:
    """Their squares must be finite too, since the loss and the running scale take them."""
    if not returns.square().sum().isfinite():
        raise StepFault(
            "the returns are not finite, or are too large to square. Scale the rewards down, or "
            "lower critic_lr."
        )


def bad_scores(slot: int) -> StepFault:
    return StepFault(
        f"the network's scores for slot {slot} are not finite. Lower policy_lr, or check the "
        "network."
    )


def bad_gradient() -> StepFault:
    return StepFault(
        "the loss or its gradient is not finite, so it was not applied. Lower policy_lr and "
        "critic_lr, or check the network."
    )
