"""The sizes that a new run gets when it asks for a GPU."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from training.settings.schema import Settings

#: A GPU takes little longer over a batch this many times a preset's.
SCALE = 4
SIZES = ("n_envs", "steps_per_update", "ppo_batch_size")


def sized_for_gpu(
    settings: Settings, preset: Mapping[str, Any], asked: Mapping[str, Any]
) -> Settings:
    """The preset's horizon and number of optimiser steps, each from more games.

    So nothing is learnt less. Sizes that were `asked` for stay, and so does a length, which has to
    be long enough for the same number of steps.
    """
    is_plain = not (settings.cluster or settings.stock or settings.curriculum)
    if not (settings.device.startswith("cuda") and is_plain) or asked.keys() & SIZES:
        return settings
    scale = SCALE
    if steps := asked.get("timestep_limit"):
        scale = min(max(steps // preset["timestep_limit"], 1), SCALE)
    names = {*SIZES, "timestep_limit", "eval_every"} - asked.keys()
    scaled = {name: scale * each for name in names if (each := getattr(settings, name))}
    # A preset's minibatch is sized for a CPU's cache.
    return replace(settings, **scaled, ppo_minibatch_size=asked.get("ppo_minibatch_size"))
