"""Envs, a network and PPO, put together as the settings ask. It knows nothing of run folders."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import psutil
import torch
from stable_baselines3.common.callbacks import BaseCallback

from envs.agents.loading import as_agent
from envs.batch import Batch
from envs.errors import SparringError
from envs.pictures import Picture
from envs.registry import affordable_slots, is_native
from envs.sources import open_batch
from evaluation.arena import NATIVE_SLOTS, Stopped, play_games
from evaluation.results import Results
from training.league import League
from training.machine import usable_cores, usable_memory
from training.networks.build import build_network
from training.networks.settings import NetworkSettings
from training.opponents import eval_opponent
from training.ppo.device import resolve_device
from training.ppo.interface import (
    Acceleration,
    Collected,
    Hyperparameters,
    PPOSettings,
    StopCheck,
    Updated,
    never,
)
from training.ppo.model import PackedPPO
from training.ppo.stock import StockPPO
from training.settings.layers import env_name, game_of, stage_options
from training.settings.schedules import Position, value_at
from training.settings.schema import Settings

#: Beyond this, torch's threads cost the small networks of RL more than they give.
MAX_DEFAULT_CPU_THREADS = 8
GPU_ACTOR_GROUPS = 2
#: Unless `eval_games` is set.
ARENA_SLOTS = 256
WEIGHTS = "network."


class Trainer:
    """Enter it to start the envs and their workers. Leaving ends them."""

    model: PackedPPO | StockPPO

    def __init__(self, settings: Settings, stage: int = 0, graduated: bool = False) -> None:
        self.settings, self.stage = settings, stage
        self.device = resolve_device(settings.device)
        on_cpu = self.device.type == "cpu"
        self.threads = settings.threads or (_default_cpu_threads() if on_cpu else usable_cores())
        groups = settings.actor_groups or (1 if on_cpu else GPU_ACTOR_GROUPS)
        self.groups = 1 if settings.stock else min(groups, settings.n_envs)
        self.acceleration = Acceleration()
        self.league = League(settings, graduated)
        self.batches: list[Batch] = []
        self._arena: Batch | None = None
        self._draws_nothing = False
        self._closing = contextlib.ExitStack()

    def __enter__(self) -> Self:
        settings = self.settings
        with contextlib.ExitStack() as stack:
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(self.threads)
            if settings.vram_fraction and self.device.type == "cuda":
                stack.callback(torch.cuda.set_per_process_memory_fraction, 1.0, self.device)
                torch.cuda.set_per_process_memory_fraction(settings.vram_fraction, self.device)
            stack.callback(self._close_batches)
            self._open_batches()
            self.spec = self.batches[0].spec
            named = isinstance(settings.architecture, str)
            shape = _pick(NetworkSettings, settings, **({} if named else {"architecture": "auto"}))
            custom = None if named else settings.architecture
            game = game_of(settings.env)
            network = build_network(self.spec, shape, game, custom, seed=settings.seed)
            self.league.start(network.to(self.device))
            minibatch = settings.ppo_minibatch_size or settings.ppo_batch_size
            self.model = self._algorithm()(
                self.batches,
                network,
                _pick(PPOSettings, settings, ppo_minibatch_size=minibatch),
                device=self.device,
                seed=settings.seed,
                env_name=env_name(settings.env),
            )
            self._closing = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._closing.close()

    def describe(self) -> str:
        return f"n_envs={self.settings.n_envs}, threads={self.threads}"

    def figures(self) -> dict[str, float]:
        """Any of its own, for the last update's line of metrics."""
        return {}

    def accelerate(self, measured: Acceleration | None = None) -> None:
        """What the settings leave open comes from `measured`, or else from measuring now."""
        precision, compiled = self.settings.precision, self.settings.compile
        bf16 = None if precision == "auto" else precision == "bf16"
        if measured is None:
            is_open = bf16 is None or compiled is None
            measured = self.model.choose_acceleration(bf16, compiled) if is_open else Acceleration()
        self.acceleration = self.model.set_acceleration(
            Acceleration(
                bf16=measured.bf16 if bf16 is None else bf16,
                compile=measured.compile if compiled is None else compiled,
            )
        )

    def hyperparameters(self, position: Position) -> Hyperparameters:
        names = [each.name for each in fields(Hyperparameters)]
        return Hyperparameters(
            **{name: value_at(getattr(self.settings, name), position) for name in names}
        )

    def iterate(
        self, position: Position, callback: BaseCallback | None = None, stop: StopCheck = never
    ) -> tuple[Collected, Updated | None]:
        """Collects a rollout and optimises it."""
        return self.model.iterate(self.hyperparameters(position), callback, stop)

    def enter_stage(self, stage: int) -> None:
        self._close_batches()
        self.stage = stage
        self._open_batches()
        self.model.set_batches(self.batches)

    def load_weights(self, tensors: Mapping[str, torch.Tensor], source: object) -> None:
        """Takes the network and the scale of the returns from a state's tensors."""
        ours = self.model.policy.state_dict()
        theirs = {
            name: tensors[name] for name in tensors if name in ours or name.startswith(WEIGHTS)
        }
        for name in sorted(theirs.keys() | ours.keys()):
            was, now = (list(each[name].shape) if name in each else None for each in (theirs, ours))
            if was != now:
                raise SparringError(
                    f"{source} was trained with another architecture: its {name} has shape {was}, "
                    f"and this network's has {now}. Use the same network, or start a new run."
                )
        self.model.policy.load_state_dict(theirs)

    def memory(self) -> dict[str, tuple[int, int]]:
        """For the host, workers included, and any GPU: the bytes in use and the bytes there are."""
        process = psutil.Process()
        used = process.memory_info().rss
        for worker in process.children() if self.settings.workers else ():
            with contextlib.suppress(psutil.Error):
                used += worker.memory_info().rss
        readings = {"host": (used, usable_memory())}
        if self.device.type == "cuda":
            total = torch.cuda.get_device_properties(self.device).total_memory
            readings["gpu"] = (torch.cuda.memory_reserved(self.device), total)
        return readings

    def open_batch(
        self, slots: int, threads: int, workers: int, opponent: Any, skip_forced: bool = True
    ) -> Batch:
        """Envs with the options of the current stage."""
        return open_batch(
            self.settings.env,
            slots,
            threads=threads,
            workers=workers,
            skip_forced=skip_forced,
            opponent=opponent,
            options=stage_options(self.settings, self.stage),
        )

    def play(self, export: Path, seeds: np.ndarray, stop: StopCheck) -> Results:
        """Plays an export greedily against the evaluation opponent, in separate envs."""
        arena = self._open_arena(self.settings.eval_games or ARENA_SLOTS)
        agent = as_agent(export, arena, self.settings.env, greedy=True)
        return play_games(arena, agent, seeds, stop=stop)

    def picture(self, export: Path, seed: np.ndarray, steps: int) -> Picture | None:
        """One of `play`'s games again, after so many steps. None if the env draws nothing."""
        if self._draws_nothing:
            return None
        countdown = iter(range(steps, -1, -1))
        try:
            if self._arena:
                self._arena.picture(0)  # So that an env with no picture plays no game for one.
            arena = self._open_arena(1)
            agent = as_agent(export, arena, self.settings.env, greedy=True)
            with contextlib.suppress(Stopped):
                play_games(arena, agent, seed, stop=lambda: not next(countdown))
            return arena.picture(0)
        except SparringError:
            self._draws_nothing = True
            return None

    def _open_arena(self, games: int) -> Batch:
        settings = self.settings
        if self._arena is None:
            most = NATIVE_SLOTS if is_native(settings.env) else settings.n_envs
            slots = min(affordable_slots(settings.env, most), games)
            workers = min(settings.workers, slots)
            opponent = self.league.graduate or eval_opponent(settings)
            self._arena = self.open_batch(slots, self.threads, workers, opponent, False)
        return self._arena

    def close_arena(self) -> None:
        """The next `play` opens its envs anew, with the options of that time."""
        arena, self._arena = self._arena, None
        if arena:
            arena.close()

    def _algorithm(self) -> Callable[..., PackedPPO | StockPPO]:
        return StockPPO if self.settings.stock else PackedPPO

    def _open_batches(self) -> None:
        for group in range(self.groups):
            slots, threads, workers = (
                len(range(group, total, self.groups))
                for total in (self.settings.n_envs, self.threads, self.settings.workers)
            )
            opponent = self.league.opponent()
            self.batches.append(self.open_batch(slots, max(threads, 1), workers, opponent))

    def _close_batches(self) -> None:
        batches, self.batches = self.batches, []
        self.league.forget_batches()
        with contextlib.ExitStack() as stack:
            for batch in batches:
                stack.callback(batch.close)


def _default_cpu_threads() -> int:
    """Half the cores: torch's threads wait for each other, so one with no core stalls them all."""
    return max(1, min(usable_cores() // 2, torch.get_num_threads(), MAX_DEFAULT_CPU_THREADS))


def _pick(schema: Any, settings: Settings, **instead: Any) -> Any:
    """Fills a smaller dataclass from the settings of the same names."""
    return schema(**{each.name: getattr(settings, each.name) for each in fields(schema)} | instead)
