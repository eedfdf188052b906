"""Finds this machine's fastest settings by doubling and halving them, within a time budget."""

from __future__ import annotations

import gc
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from envs.errors import SparringError
from envs.registry import is_native
from evaluation.display import print_table
from evaluation.progress import progress_bar
from evaluation.timing import rate
from training.clock import Clock
from training.console import Console
from training.gate import is_out_of_memory
from training.machine import check_tunable, save_tuned, tuned_file, usable_cores
from training.ppo.interface import Acceleration, TrainingError
from training.settings.layers import env_name, resolve
from training.settings.schema import Settings
from training.shards.local import local_trainer
from training.shards.plan import count_shards
from training.trainer import Trainer

TUNED = (
    *("threads", "workers", "n_envs", "actor_groups"),
    *("steps_per_update", "ppo_batch_size", "ppo_minibatch_size"),
)
#: A trial must be this much faster to win, which is more than timing noise.
MIN_GAIN = 1.05
#: Learning suffers with a shorter horizon, or with fewer optimiser steps in an update.
MIN_HORIZON, MIN_BATCHES = 16, 4
TRIALS_IN_BUDGET = 40
#: A rollout is not doubled once this share of the host's or the GPU's memory is in use.
MAX_MEMORY_BEFORE_DOUBLING = 0.4


@dataclass(frozen=True)
class Trial:
    settings: Settings
    #: Decisions a second, or 0 if it ran out of memory.
    rate: float
    memory_used: float = 0.0


class OutOfTime(Exception):
    pass


def autotune(given: Mapping[str, Any], budget: float) -> dict[str, Any]:
    """Saves the fastest as the default for this env, preset and device. Given settings stay."""
    console = Console(given.get("verbose", Settings.verbose))
    settings = resolve(given)
    check_tunable(settings)
    untuned = Trainer(settings)
    start = replace(
        settings,
        threads=max(untuned.threads, count_shards(settings, untuned.device.type)),
        actor_groups=untuned.groups,
        ppo_minibatch_size=settings.ppo_minibatch_size or settings.ppo_batch_size,
    )
    console.say(f"Autotuning {env_name(settings.env)} on {untuned.device} for up to {budget:g}s.")
    bar = progress_bar(None, settings.verbose > 0, label="Autotuning", unit="trials")
    with Clock() as clock, bar as advance:
        trials, best = search(start, _timed_trials(budget, clock.seconds, advance), given.keys())
    values = _values(best.settings)
    save_tuned(settings, values)
    rows = [
        ("saved" if each is best else "", *_values(each.settings).values(), f"{each.rate:,.0f}")
        for each in trials
    ]
    print_table("Autotune", ("", *TUNED, "decisions/s"), rows)
    console.say(f"New runs on this machine start from these. To undo that, delete {tuned_file()}.")
    return {
        "tuned": values,
        "steps_per_s": best.rate,
        "untuned_steps_per_s": trials[0].rate,
        "trials": len(trials),
        "file": str(tuned_file()),
    }


def search(
    start: Settings, measure: Callable[[Settings], Trial], fixed: Collection[str]
) -> tuple[list[Trial], Trial]:
    """Every trial and the best. It climbs until no move helps or `measure` runs out of time."""
    trials: list[Trial] = []
    with suppress(OutOfTime):
        trials.append(best := measure(start))
        before = None
        while best is not before:
            before = best
            for names, factor in product(_scaled_together(start), (2, 0.5)):
                while candidate := _moved(best, names, factor, fixed):
                    if any(_values(candidate) == _values(each.settings) for each in trials):
                        break
                    trials.append(measure(candidate))
                    if trials[-1].rate <= best.rate * MIN_GAIN:
                        break
                    best = trials[-1]
    if not trials:
        raise SparringError("The budget ended before one trial did. Give --autotune more.")
    if not best.rate:
        raise SparringError("No trial fitted in memory. Lower n_envs and steps_per_update.")
    return trials, best


def _scaled_together(settings: Settings) -> list[tuple[str, ...]]:
    return [
        ("threads",),
        *([] if is_native(settings.env) else [("workers",)]),
        ("n_envs", "steps_per_update"),  # More envs, at the same horizon.
        ("ppo_batch_size", "ppo_minibatch_size"),
        ("actor_groups",),  # The inference batch is n_envs / actor_groups.
        ("n_envs",),  # The horizon is steps_per_update / n_envs.
        ("steps_per_update",),
        ("ppo_minibatch_size",),
    ]


def _moved(
    best: Trial, names: tuple[str, ...], factor: float, fixed: Collection[str]
) -> Settings | None:
    """`best`'s settings with `names` scaled, or None where that is not allowed."""
    old: Any = best.settings
    values = {name: int(getattr(old, name) * factor) for name in names}
    if factor > 1 and "workers" in values:
        values["workers"] = max(values["workers"], 2)
    for name in values.keys() & {"threads", "workers"}:
        values[name] = min(values[name], usable_cores())
    new: Any = replace(old, **values)

    def at_least(least: int, whole: str, part: str) -> bool:
        """A ratio may go down to `least`, or stay where the user had it."""
        now, before = (getattr(each, whole) / getattr(each, part) for each in (new, old))
        return now >= min(least, before)

    allowed = (
        not any(name in fixed for name in names)
        and all(value >= (name != "workers") for name, value in values.items())
        and at_least(MIN_HORIZON, "steps_per_update", "n_envs")
        and at_least(MIN_BATCHES, "steps_per_update", "ppo_batch_size")
        and at_least(1, "ppo_batch_size", "ppo_minibatch_size")
        and max(new.actor_groups, new.workers) <= new.n_envs
        and (factor < 1 or best.memory_used < MAX_MEMORY_BEFORE_DOUBLING)
    )
    return new if allowed else None


def _timed_trials(
    budget: float, clock: Callable[[], float], advance: Callable[[int], None]
) -> Callable[[Settings], Trial]:
    """A function that measures one trial, or raises `OutOfTime` once the budget is spent."""
    acceleration: Acceleration | None = None  # The first trial chooses it for all.

    def iterate(trainer: Trainer) -> int:
        collected, _ = trainer.iterate(stop=lambda: clock() >= budget)
        if clock() >= budget:
            raise OutOfTime
        return collected.decisions

    def measure(settings: Settings) -> Trial:
        nonlocal acceleration
        if clock() >= budget:
            raise OutOfTime
        gc.collect()  # The last trial's rollout may fill most of a GPU.
        try:
            with local_trainer(settings) as trainer:
                trainer.accelerate(acceleration)
                acceleration = trainer.acceleration
                for _ in range(1 + settings.max_policy_lag):
                    iterate(trainer)
                speed = rate(lambda: iterate(trainer), budget / TRIALS_IN_BUDGET, clock)
                memory = max(used / total for used, total in trainer.memory().values())
                return Trial(settings, speed, memory)
        except TrainingError as error:
            if not is_out_of_memory(error):
                raise
            return Trial(settings, 0.0)
        finally:
            advance(1)

    return measure


def _values(settings: Settings) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in TUNED}
