"""The part of a run that is in memory: its envs, network and league, as the settings ask."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import psutil
import torch

from envs.agents.loading import as_agent, slots_for
from envs.agents.protocol import name_of
from envs.batch import Batch
from envs.errors import SparringError
from envs.options import is_withheld
from envs.registry import affordable_slots, code_options, is_native
from envs.sources import open_batch
from evaluation.arena import NATIVE_SLOTS, play_games
from evaluation.results import Results
from training.algorithms import algorithm_for, with_policy_lag
from training.games import training_of
from training.initial import NETWORK_SETTINGS, Initial
from training.league import League
from training.machine import usable_cores
from training.memory import check_memory, read_memory
from training.networks.base import Network
from training.networks.build import build_network
from training.networks.extended import Extended
from training.networks.settings import NetworkSettings, remembers
from training.opponents import eval_opponent, fixed_opponents, for_learning, has_opponent
from training.ppo.acceleration import has_native_bf16
from training.ppo.device import naming_memory_setting, resolve_device, using_tensor_cores
from training.ppo.interface import (
    Acceleration,
    Collected,
    Positions,
    State,
    StopCheck,
    Updated,
    never,
)
from training.ppo.model import PackedPPO
from training.ppo.state import checked_weights, snapshot, under
from training.progress import settings_at, stages_of
from training.runs.folder import Checkpoint
from training.settings.layers import stage_options
from training.settings.schedules import Position
from training.settings.schema import PPO, Settings
from training.settings.self_play import may_need_to_mix
from training.settings.spaces import check_trainable
from training.settings.stored import to_json

if TYPE_CHECKING:
    from training.export.exporter import Exporter

#: How many positions are enough to check an export on.
CHECKED_POSITIONS = 32
#: Beyond this, torch's threads cost the small networks of RL more than they give.
MAX_DEFAULT_CPU_THREADS = 8
#: By default a GPU has a group for this many envs, within these bounds.
GPU_GROUP_SLOTS, MIN_GPU_GROUPS, MAX_GPU_GROUPS = 2048, 2, 4
#: A group's threads rest while it waits for the GPU, which is about half the time.
GPU_THREADS_PER_CORE = 2
#: Unless `eval_games` is set.
ARENA_SLOTS = 256
#: From this many numbers in an observation, the network is sized up before it is allocated.
LARGE_OBSERVATION = 1 << 18
#: The prefix of an algorithm's own tensors in a state.
ALGORITHM = "algorithm."
START = Position(0, 0, 0)


class Trainer:
    """Enter it to start the envs and their workers. Leaving ends them."""

    model: PackedPPO

    def __init__(self, settings: Settings, stage: int = 0, graduated: bool = False) -> None:
        self.settings, self.stage = settings, stage
        self.device = resolve_device(settings.device)
        on_cpu = self.device.type == "cpu"
        self.threads = settings.threads or (_default_cpu_threads() if on_cpu else usable_cores())
        self.groups, self._threaded = actor_groups(settings, self.device.type)
        self.algorithm = algorithm_for(settings)
        self.acceleration = Acceleration()
        self.league = League(settings, graduated)
        self.batches: list[Batch] = []
        self._arena: Batch | None = None
        self._closing = contextlib.ExitStack()

    def __enter__(self) -> Self:
        settings = self.settings
        with contextlib.ExitStack() as stack:
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            # Beside a GPU, torch's threads would only wait for cores that the envs are using.
            torch.set_num_threads(1 if self.device.type == "cuda" else self.threads)
            stack.enter_context(using_tensor_cores(self.device))
            if settings.vram_fraction and self.device.type == "cuda":
                stack.callback(torch.cuda.set_per_process_memory_fraction, 1.0, self.device)
                torch.cuda.set_per_process_memory_fraction(settings.vram_fraction, self.device)
            stack.callback(self._close_batches)
            self._open_batches()
            self.spec = self.batches[0].spec
            check_trainable(settings, self.spec)
            network, first = self._build_network(settings), settings_at(settings, START)
            self.model = PackedPPO(self.batches, network, first, self.device, self._threaded)
            if settings.wraps:
                self._check_wrapped_observations()
            self.algorithm.prepare(self.model)
            self.league.start(self.model.network)
            self._closing = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._closing.close()

    def iterate(
        self, position: Position = START, stop: StopCheck = never
    ) -> tuple[Collected, Updated | None]:
        """One rollout and its update outside any run, for measuring. `loop.train` trains a run."""
        model, algorithm = self.model, with_policy_lag(self.algorithm, self.model.lag)
        model.begin_iteration(settings_at(self.settings, position))
        rollout = algorithm.collect(model, None, stop)
        return rollout, algorithm.update(model, rollout.experience, stop)

    def accelerate(self, earlier: Acceleration | None = None) -> None:
        """What the settings leave open comes from an `earlier` choice, or else is measured."""
        if self.settings.stock:
            return
        bf16 = {"bf16": True, "fp32": False}.get(self.settings.precision)
        compiled = self.settings.compile
        # A CPU is never timed, so that one seed gives one result and training starts at once.
        if earlier is None and self.device.type == "cpu":
            earlier = Acceleration(bf16=has_native_bf16(self.device))
        if earlier:
            bf16 = earlier.bf16 if bf16 is None else bf16
            compiled = earlier.compile if compiled is None else compiled
        self.acceleration = self.model.accelerate(bf16, compiled)

    def get_ready(self, stop: StopCheck = never) -> None:
        """Ends a subclass's start, so that none of it counts as training time."""

    def enter_stage(self, stage: int) -> None:
        self._close_batches()
        self.stage = stage
        self._open_batches()
        self.model.set_batches(self.batches)
        self.algorithm.prepare(self.model)

    def describe(self) -> str:
        return f"n_envs={self.settings.n_envs}, threads={self.threads}"

    def figures(self) -> dict[str, float]:
        """A subclass's own, for the last update's line of metrics."""
        return {}

    def memory(self) -> dict[str, tuple[int, int]]:
        return read_memory(
            self.device, psutil.Process().children() if self.settings.workers else ()
        )

    @cached_property
    def positions(self) -> Positions:
        """What the export is checked on."""
        return self.model.positions(CHECKED_POSITIONS)

    @cached_property
    def exporter(self) -> Exporter:
        from training.export.exporter import Exporter  # ONNX takes half a second to import.

        settings, model = self.settings, self.model
        exporter = Exporter(
            model.network,
            self.spec,
            settings.env if isinstance(settings.env, str) else None,
            positions=self.positions,
            shape={name: to_json(getattr(settings, name)) for name in NETWORK_SETTINGS},
            scale=model.policy.scale,
            discount=lambda: model.gamma,
        )
        if has_opponent(self.batches[0]):
            name = name_of(opponent := eval_opponent(settings))
            is_named = isinstance(opponent, str | os.PathLike | None)
            exporter.set_opponent(name if is_named else f"<{name}>")
        if may_need_to_mix(settings):
            exporter.sample_by_default()
        return exporter

    def get_state(self) -> State:
        state, (tensors, meta) = self.model.get_state(), self.league.get_state()
        tensors |= snapshot(self.algorithm.get_state(self.model), ALGORITHM)
        return State(state.tensors | tensors, state.meta | meta)

    def set_state(self, state: State, *, keep_episodes: bool = True) -> bool:
        """Returns whether the episodes carry on too."""
        self.league.set_state(state.tensors, state.meta)
        goes_on = self.model.set_state(state, keep_episodes=keep_episodes)
        self.algorithm.set_state(self.model, under(ALGORITHM, state.tensors) if goes_on else {})
        return goes_on

    def start_from(self, initial: Initial) -> None:
        """Takes the network and the scale of the returns that `initial` has."""
        initial.check_spaces(self.spec)
        if self.settings.memory and not initial.shape.get("memory"):
            self._start_with_new_memory(initial)
        elif isinstance(initial.weights, Checkpoint):
            self.load_weights(initial.weights.read_tensors(), initial.name)
        else:
            self.exporter.load(initial.weights, initial.name)
        self.league.start(self.model.network)

    def _start_with_new_memory(self, initial: Initial) -> None:
        from training.export.exporter import Exporter

        theirs = self._build_network(replace(self.settings, memory=None))
        policy = torch.nn.ModuleDict({"network": theirs, "scale": self.model.policy.scale})
        if isinstance(weights := initial.weights, Checkpoint):
            policy.load_state_dict(checked_weights(policy, weights.read_tensors(), initial.name))
        else:
            exporter = Exporter(
                theirs, self.spec, None, None, self.positions, scale=self.model.policy.scale
            )
            exporter.load(weights, initial.name)
        assert isinstance(self.model.network, Extended)
        self.model.network.take_weights(theirs)

    def load_weights(self, tensors: Mapping[str, torch.Tensor], source: object) -> None:
        """Takes the network and the scale of the returns from a state's tensors."""
        self.model.policy.load_state_dict(checked_weights(self.model.policy, tensors, source))

    def open_batch(
        self, slots: int, threads: int, workers: int, opponent: Any, skip_forced: bool = True
    ) -> Batch:
        """Envs with the options of the current stage. A memory has to see forced moves too."""
        batch = open_batch(
            self.settings.env,
            slots,
            threads=threads,
            workers=workers,
            skip_forced=skip_forced and not remembers(self.settings),
            opponent=opponent,
            options=stage_options(self.settings, self.stage),
            keeps_game=bool(self.settings.wraps),
        )
        return for_learning(batch)

    def play(
        self,
        export: Path,
        seeds: np.ndarray,
        opening: int,
        stop: StopCheck,
        progress: Callable[[int], object] | None = None,
    ) -> Results:
        """Plays an export against the evaluation opponent, in separate envs."""
        arena = self.open_arena(self.settings.eval_games or ARENA_SLOTS)
        agent = as_agent(export, arena, self.settings.env, greedy=None)
        return play_games(arena, agent, seeds, opening=opening, stop=stop, progress=progress)

    def open_arena(self, games: int) -> Batch:
        """The envs of validation, which stay open until `close_arena` or the next stage."""
        settings = self.settings
        if self._arena is None:
            slots, opponent = (
                self.arena_slots(games),
                self.league.graduate or eval_opponent(settings),
            )
            workers = min(settings.workers, slots)
            self._arena = self.open_batch(slots, self.threads, workers, opponent, False)
        return self._arena

    def arena_slots(self, games: int) -> int:
        settings = self.settings
        most = NATIVE_SLOTS if is_native(settings.env) else settings.n_envs
        opponent = self.league.graduate or eval_opponent(settings)
        return slots_for([opponent], min(affordable_slots(settings.env, most), games))

    def close_arena(self) -> None:
        arena, self._arena = self._arena, None
        if arena:
            arena.close()

    def _build_network(self, settings: Settings) -> Network:
        spec, on_cpu = self.spec, self.device.type == "cpu"
        custom = None if isinstance(settings.architecture, str) else settings.architecture
        shape = NetworkSettings(**{name: getattr(settings, name) for name in NETWORK_SETTINGS})
        shape = shape if custom is None else replace(shape, architecture="auto")
        build = training_of(settings.wraps or settings.env).build_network
        numbers = sum(math.prod(box.shape) for box in spec.fields.values())
        if custom is None and numbers >= LARGE_OBSERVATION:
            with torch.device("meta"):  # Shapes, and no memory.
                check_memory(build_network(spec, shape, build), spec, settings, on_cpu)
        widths = "trunk_channels or memory_hidden" if settings.memory else "trunk_channels"
        with naming_memory_setting(torch.device("cpu"), "building the network", widths):
            network = build_network(spec, shape, build, custom, seed=settings.seed)
        check_memory(network, spec, settings, on_cpu)
        return network

    @torch.no_grad()
    def _check_wrapped_observations(self) -> None:
        network, (fields, masks) = self.model.network.eval(), self.positions
        seen = network.pack({name: torch.from_numpy(array) for name, array in fields.items()})
        seen = {name: array.to(self.device) for name, array in seen.items()}
        try:
            self.model.actor.evaluate(seen, torch.from_numpy(masks).to(self.device))
        except SparringError as error:
            raise SparringError(
                f"The network of {self.settings.wraps} cannot read what the env shows. {error} "
                "If a wrapper changes what observations mean, give wraps=None, or --wraps none."
            ) from error

    def _open_batches(self) -> None:
        overlaps = self.device.type == "cuda" and self._threaded and not self.settings.threads
        stepping = self.threads * (GPU_THREADS_PER_CORE if overlaps else 1)
        for group in range(self.groups):
            slots, threads, workers = (
                len(range(group, total, self.groups))
                for total in (self.settings.n_envs, stepping, self.settings.workers)
            )
            opponent = self.league.opponent()
            self.batches.append(self.open_batch(slots, max(threads, 1), workers, opponent))

    def _close_batches(self) -> None:
        batches, self.batches = self.batches, []
        self.league.forget_batches()
        with contextlib.ExitStack() as stack:
            stack.callback(self.close_arena)
            for batch in batches:
                stack.callback(batch.close)


def actor_groups(settings: Settings, device_type: str) -> tuple[int, bool]:
    """How many groups the envs are split into, and whether those step on other threads.

    A user's code stays on the thread that called `learn`: it may hold something like a sqlite
    connection, and only there can a signal break into it. MPS takes work from one thread only.
    """
    stages = [stage_options(settings, stage) for stage in range(len(stages_of(settings)))]
    has_code = any(is_withheld(to_json(each)) for options in stages for each in options.values())
    scripted = any(not isinstance(member, str) for member, _ in fixed_opponents(settings))
    is_ours = is_native(settings.env) and not has_code and not scripted
    is_engine = is_ours and not code_options(settings.env)
    on_gpu = min(max(settings.n_envs // GPU_GROUP_SLOTS, MIN_GPU_GROUPS), MAX_GPU_GROUPS)
    default = on_gpu if device_type == "cuda" and is_engine and settings.algorithm == PPO else 1
    groups = 1 if settings.stock else min(settings.actor_groups or default, settings.n_envs)
    in_workers = settings.workers >= groups and not scripted
    return groups, groups > 1 and (is_ours or in_workers) and device_type != "mps"


def _default_cpu_threads() -> int:
    """Half the cores: torch's threads wait for each other, so one with no core stalls them all."""
    return max(1, min(usable_cores() // 2, torch.get_num_threads(), MAX_DEFAULT_CPU_THREADS))
