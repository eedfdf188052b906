"""The algorithms that a run can train with, and one iteration of any of them."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from training.ppo import algorithm as ppo
from training.ppo import stock
from training.ppo.interface import Collected, Hyperparameters, StopCheck, Updated, never
from training.ppo.model import PackedPPO
from training.settings.schema import Settings


@dataclass(frozen=True)
class Algorithm:
    #: Plays some games.
    collect: Callable[[PackedPPO, BaseCallback | None, StopCheck], Collected]
    #: Learns from a `Collected.experience`.
    update: Callable[[PackedPPO, Any, StopCheck], Updated | None]
    #: Allocates what the two need, whenever the model has new batches.
    prepare: Callable[[PackedPPO], object] = lambda model: None


PPO = Algorithm(ppo.collect, ppo.update, PackedPPO.next_rollout)
STOCK = Algorithm(stock.collect, stock.update, stock.prepare)


def algorithm_for(settings: Settings) -> Algorithm:
    return STOCK if settings.stock else PPO


def iterate(
    algorithm: Algorithm,
    model: PackedPPO,
    hyperparameters: Hyperparameters,
    callback: BaseCallback | None = None,
    stop: StopCheck = never,
) -> tuple[Collected, Updated | None]:
    """Collects, and then updates: on that rollout, or at a `max_policy_lag` of 1 on the last."""
    model.adopt(hyperparameters)
    model.ready_actors()
    # A callback may read the weights at any step, and MPS takes work from one thread only.
    if model.pending and callback is None and model.device.type != "mps":
        return _overlap(algorithm, model, stop)

    collected = algorithm.collect(model, callback, stop)
    due = collected.experience
    if due is not None and model.settings.max_policy_lag:
        due, model.pending = model.pending, due
    model.update_lane.follow_current()
    return collected, None if due is None else algorithm.update(model, due, stop)


def _overlap(
    algorithm: Algorithm, model: PackedPPO, stop: StopCheck
) -> tuple[Collected, Updated | None]:
    """Updates on another thread while this one collects. Taking turns gives the same result."""
    due, model.pending, failed = model.pending, None, threading.Event()
    model.update_lane.follow_current()
    with ThreadPoolExecutor(1, "update") as thread:
        update = thread.submit(algorithm.update, model, due, lambda: failed.is_set() or stop())
        try:
            collected = algorithm.collect(model, None, stop)
            model.pending = collected.experience
            return collected, update.result()
        finally:
            failed.set()
