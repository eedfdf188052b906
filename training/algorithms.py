"""The algorithms that a run can train with. Each is a collect function and an update function."""

from __future__ import annotations

import pkgutil
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback
from torch import Tensor

from envs.errors import SparringError
from training.alphazero import algorithm as alphazero
from training.games import training_of
from training.ppo import algorithm as ppo
from training.ppo import stock
from training.ppo.acceleration import Runner
from training.ppo.actors import Chooser
from training.ppo.interface import Collected, StopCheck, Updated
from training.ppo.model import PackedPPO
from training.ppo.returns import ReturnScale
from training.settings.schema import ALPHAZERO, Settings


@dataclass(frozen=True)
class Algorithm:
    #: Plays some games.
    collect: Callable[[PackedPPO, BaseCallback | None, StopCheck], Collected]
    #: Learns from a `Collected.experience`, which is None if the games were cut short.
    update: Callable[[PackedPPO, Any, StopCheck], Updated | None]
    #: Allocates what the two need, whenever the model has new batches.
    prepare: Callable[[PackedPPO], object] = lambda model: None
    #: For a shard's host, which has no model: what makes the `Chooser` that decides in the policy's
    #: place, and what adds a minibatch's gradient. None means PPO's way.
    chooser: Callable[[Runner, ReturnScale, Settings, StopCheck], Chooser] | None = None
    add_gradient: ppo.AddGradient | None = None
    #: For a checkpoint: what it keeps of the episodes under way. It gets that back if they go on.
    get_state: Callable[[PackedPPO], dict[str, Tensor]] = lambda model: {}
    set_state: Callable[[PackedPPO, dict[str, Tensor]], None] = lambda model, tensors: None


PPO = Algorithm(ppo.collect, ppo.update, PackedPPO.next_rollout)
STOCK = Algorithm(stock.collect, stock.update, stock.prepare)


def algorithm_for(settings: Settings) -> Algorithm:
    if settings.algorithm == ALPHAZERO:
        return Algorithm(
            alphazero.collect,
            alphazero.update,
            PackedPPO.next_rollout,
            chooser=alphazero.Searcher,
            add_gradient=alphazero.add_gradient,
        )
    if settings.stock:
        return STOCK
    own = training_of(settings.env).algorithm
    if own and settings.cluster:
        raise SparringError(f"{settings.env} trains in one process. Leave out cluster.")
    return pkgutil.resolve_name(own)() if own else PPO


def with_policy_lag(algorithm: Algorithm, lag: int) -> Algorithm:
    """At a `lag` of 1, each update takes the rollout before the one that was just collected.

    So it can run on another thread during `collect`. Taking turns gives the same result.
    """
    overlapped: list[Updated | None] = []

    def collect(model: PackedPPO, callback: BaseCallback | None, stop: StopCheck) -> Collected:
        # A callback may read the weights at any step, and MPS takes work from one thread only.
        if model.pending is None or callback or model.device.type == "mps":
            return algorithm.collect(model, callback, stop)
        due, model.pending, failed = model.pending, None, threading.Event()
        model.update_lane.follow_current()
        with ThreadPoolExecutor(1, "update") as thread:
            future = thread.submit(algorithm.update, model, due, lambda: failed.is_set() or stop())
            try:
                collected = algorithm.collect(model, None, stop)
                overlapped.append(future.result())
            finally:
                failed.set()
        return collected

    def update(model: PackedPPO, experience: Any, stop: StopCheck) -> Updated | None:
        if experience is not None:
            experience, model.pending = model.pending, experience
        if overlapped:
            return overlapped.pop()
        return None if experience is None else algorithm.update(model, experience, stop)

    return Algorithm(collect, update, algorithm.prepare) if lag else algorithm
