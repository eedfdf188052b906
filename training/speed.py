"""How fast a preset trains: beside stock MaskablePPO set up alike, and beside a game's baseline."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from tempfile import TemporaryDirectory
from time import perf_counter, process_time, sleep
from typing import Any

from envs.agents.loading import PRETRAINED, pretrained_folder
from envs.errors import SparringError
from envs.extras import MissingExtra, require_extra
from envs.registry import game_of
from evaluation.timing import median_rates
from training.games import Update, training_of
from training.initial import Initial, find_initial
from training.machine import peak_memory
from training.runs.folder import RunFolder
from training.settings.layers import resolve
from training.settings.schema import Settings, read_settings
from training.shards.local import local_trainer
from training.trainer import Trainer

BASELINE_ROUNDS = 2
POLL_SECONDS = 0.02
LEARN = "import pickle, sys, training; training.Learner(**pickle.load(sys.stdin.buffer)).learn()"


def training_rates(given: Mapping[str, Any], seconds: float) -> dict[str, float]:
    """Decisions a second over whole updates, and our trainer's peak memory.

    Stock MaskablePPO is left out where one action component's mask depends on another.
    """
    settings = resolve(read_settings(given))
    with _timed_trainer(settings) as trainer:
        collect, update = _seconds_per_decision(trainer, seconds)
        suits_stock = not trainer.spec.depends_on
    rates = {
        "collect_steps_per_s": 1 / collect,
        "update_steps_per_s": 1 / update,
        "train_steps_per_s": 1 / (collect + update),
        "train_peak_bytes": peak_memory(),
    }
    if (settings.threads or 1) > 1 and trainer.device.type == "cpu":
        with _timed_trainer(replace(settings, threads=1)) as trainer:
            rates["one_core_train_steps_per_s"] = 1 / sum(_seconds_per_decision(trainer, seconds))
    if suits_stock:
        with _timed_trainer(replace(settings, stock=True)) as trainer:
            rates["stock_train_steps_per_s"] = 1 / sum(_seconds_per_decision(trainer, seconds))
    return rates


def engine_bound(given: Mapping[str, Any], seconds: float) -> dict[str, float]:
    """The decisions a CPU second that another's engine alone would allow, and our share of that.

    One core trains, and after each update the engine plays the same moves again by itself. Empty
    for a game whose engine is ours.
    """
    settings = replace(resolve(read_settings(given)), threads=1, workers=0)
    game = game_of(settings.env)
    noting = game.benchmark().engine_replay if game else None
    if noting is None:
        return {}
    decisions, training, alone = 0, 0.0, 0.0
    with noting() as replay, _timed_trainer(settings) as trainer:
        trainer.accelerate()
        trainer.iterate()
        replay()
        while not decisions or training < seconds:
            began = process_time()
            decisions += trainer.iterate()[0].decisions
            trained = process_time()
            replay()
            training, alone = training + trained - began, alone + process_time() - trained
    return {
        "engine_bound_steps_per_s": round(decisions / alone),
        "share_of_engine_bound": round(alone / training, 3),
    }


def seconds_to_first_update(given: Mapping[str, Any]) -> float:
    """From the start of a new Python to a new run's first line of metrics."""
    with TemporaryDirectory() as folder:
        keywords, log = {**given, "save_dir": folder, "verbose": 0}, RunFolder(folder).metrics
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        start = perf_counter()
        with subprocess.Popen(
            [sys.executable, "-c", LEARN], stdin=subprocess.PIPE, env=variables
        ) as process:
            try:
                assert process.stdin
                process.stdin.write(pickle.dumps(keywords))
                process.stdin.flush()
                while not log.read():
                    if process.poll() is not None:
                        raise SparringError("The run that was being timed has ended. See above.")
                    sleep(POLL_SECONDS)
                return perf_counter() - start
            finally:
                process.kill()


def _timed_trainer(settings: Settings) -> Trainer:
    """Collection and the update take turns, so that each can be timed."""
    return local_trainer(replace(settings, max_policy_lag=0))


def _seconds_per_decision(trainer: Trainer, seconds: float) -> tuple[float, float]:
    """The time spent collecting, and the time spent updating."""
    trainer.accelerate()
    trainer.iterate()
    decisions, collecting, updating = 0, 0.0, 0.0
    while collecting + updating < seconds:
        began = perf_counter()
        collected, updated = trainer.iterate()
        spent_updating = updated.seconds if updated else 0.0
        decisions += collected.decisions
        collecting += perf_counter() - began - spent_updating
        updating += spent_updating
    return collecting / decisions, updating / decisions


def baseline_rates(given: Mapping[str, Any], seconds: float) -> dict[str, Any]:
    """Steps of game time a CPU second, for the game's baseline and for us. Empty without one.

    A trained policy has a choice at more of its moves than a new one, so ours is timed both ways.
    """
    given = read_settings(given)
    settings = resolve(given)
    baseline = training_of(settings.env).baseline
    if baseline is None:
        return {}
    try:
        require_extra(baseline.package, baseline.extra, f"Timing {baseline.name}")
    except MissingExtra as error:
        warnings.warn(str(error), stacklevel=1)
        return {}

    scale = baseline.steps_per_move(settings.env_args)
    with ExitStack() as stack:
        updates = {"new": _update_of(stack.enter_context(_timed_trainer(settings)), scale)}
        if pretrained_folder(settings.env) and not given.get("preset"):
            initial = find_initial({**given, "init_from": PRETRAINED}, warnings.warn)
            trained = _timed_trainer(resolve(initial.with_its_network(given)))
            updates[PRETRAINED] = _update_of(stack.enter_context(trained), scale, initial)
        theirs = baseline.open(settings.threads or 1, settings.device)
        updates["baseline"] = stack.enter_context(theirs)
        rates = median_rates(updates, seconds, BASELINE_ROUNDS, process_time)
    base = rates.pop("baseline")
    return {
        "name": baseline.name,
        "steps_per_cpu_s": round(base, 1),
        "ours": {
            start: {"steps_per_cpu_s": round(rate), "times": round(rate / base, 1)}
            for start, rate in rates.items()
        },
    }


def _update_of(trainer: Trainer, steps_per_move: float, initial: Initial | None = None) -> Update:
    if initial:
        trainer.start_from(initial)
    trainer.accelerate()
    return lambda: trainer.iterate()[0].moves * steps_per_move
