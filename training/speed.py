"""How fast a preset trains, beside stock MaskablePPO with the same network, envs and settings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from time import perf_counter
from typing import Any

from training.machine import peak_memory
from training.progress import Progress
from training.settings.layers import resolve
from training.settings.schema import Settings, read_settings
from training.trainer import Trainer


def training_rates(given: Mapping[str, Any], seconds: float) -> dict[str, float]:
    """Decisions a second over whole updates, and the bytes that ours needed at its peak."""
    settings = resolve(read_settings(given))
    collect, update = _seconds_per_decision(settings, seconds)
    memory = peak_memory()
    return {
        "collect_steps_per_s": 1 / collect,
        "update_steps_per_s": 1 / update,
        "train_steps_per_s": 1 / (collect + update),
        "stock_train_steps_per_s": 1
        / sum(_seconds_per_decision(replace(settings, stock=True), seconds)),
        "train_peak_bytes": memory,
    }


def _seconds_per_decision(settings: Settings, seconds: float) -> tuple[float, float]:
    """In collection and in the update, which take turns here so that each can be timed."""
    start = Progress().position(settings)
    with Trainer(replace(settings, max_policy_lag=0)) as trainer:
        trainer.accelerate()
        trainer.iterate(start)
        decisions, collecting, updating = 0, 0.0, 0.0
        while collecting + updating < seconds:
            began = perf_counter()
            collected, updated = trainer.iterate(start)
            spent_updating = updated.seconds if updated else 0.0
            decisions += collected.decisions
            collecting += perf_counter() - began - spent_updating
            updating += spent_updating
    return collecting / decisions, updating / decisions
