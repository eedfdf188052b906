"""Where a run with `device=auto` trains: on the GPU only if that is clearly the faster.

A GPU answers any call in about a millisecond. A CPU's cores train a small network sooner than
that, and each plays its own share of an env that a GPU's one process would step alone.
"""

from __future__ import annotations

import copy
import statistics
import timeit
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from envs.batch import Batch
from envs.masks import sample_actions
from envs.registry import affordable_slots, is_native
from training.machine import usable_cores
from training.networks.base import SparseNetwork
from training.networks.heads import evaluate
from training.settings.schema import ALPHAZERO, Settings
from training.shards.plan import count_shards
from training.trainer import Trainer, actor_groups

#: On a GPU, whatever their size: a step of the envs, a minibatch, and the start of a run.
STEP_SECONDS, MINIBATCH_SECONDS, START_SECONDS = 1e-3, 1.5e-3, 6.0
#: How many times longer a call takes if it is not a CUDA graph.
EAGER_SLOWDOWN = 4
#: A CPU's speed grows as this power of its cores.
CORE_POWER = 0.72
#: A decision's share of a gradient's cost.
FORWARD_SHARE = 0.4
#: How many times faster the GPU has to look, since these are estimates.
MARGIN = 1.25
MAX_ROWS, ENGINE_SLOTS, TIMINGS = 256, 64, 3


class Costs(NamedTuple):
    """Seconds on one core, for one decision."""

    env: float
    gradient: float
    has_graphs: bool


def placed(settings: Settings) -> Settings:
    """With `auto` made `cpu`, where a GPU would be slower."""
    is_for_gpu = settings.require_gate or settings.vram_fraction
    if settings.device != "auto" or is_for_gpu or not torch.cuda.is_available():
        return settings
    if gpu_pays(settings, measure_costs(settings), usable_cores()):
        return settings
    return replace(settings, device="cpu")


def gpu_pays(settings: Settings, costs: Costs, cores: int) -> bool:
    def speed(count: int) -> float:
        return max(count, 1) ** CORE_POWER

    epochs, cores = settings.ppo_epochs, settings.threads or cores
    is_engine = actor_groups(settings, "cuda")[1] and not settings.workers
    # A search steps the env and asks the network once for each simulation, and not as a graph.
    leaves = settings.simulations if settings.algorithm == ALPHAZERO else 0
    env, network = (
        costs.env * (1 + leaves),
        costs.gradient * (FORWARD_SHARE * (1 + leaves) + epochs),
    )
    env_alone = env / speed(cores if is_engine else settings.workers)
    if (shards := count_shards(settings, "cpu")) > 1:
        on_cpu = (env + network) / speed(shards)
    else:
        on_cpu = env_alone + network / speed(Trainer(replace(settings, device="cpu")).threads)

    rows = min(settings.ppo_minibatch_size or settings.ppo_batch_size, settings.ppo_batch_size)
    calls = STEP_SECONDS / settings.n_envs + epochs * MINIBATCH_SECONDS / rows
    on_gpu = env_alone + calls * (1 if costs.has_graphs and not settings.stock else EAGER_SLOWDOWN)
    on_gpu += leaves * EAGER_SLOWDOWN * STEP_SECONDS / settings.n_envs
    seconds = min((settings.timestep_limit or np.inf) * on_cpu, settings.duration or np.inf)
    return MARGIN * on_gpu / on_cpu + START_SECONDS / seconds < 1


def measure_costs(settings: Settings) -> Costs:
    """In a few games of its own, and on a copy of the network."""
    most = affordable_slots(settings.env, ENGINE_SLOTS) if is_native(settings.env) else 1
    one_core = replace(settings, device="cpu", threads=1, workers=0, actor_groups=1, stock=False)
    small = replace(one_core, n_envs=min(most, settings.n_envs), max_policy_lag=0)
    if isinstance(small.architecture, torch.nn.Module):
        small = replace(small, architecture=copy.deepcopy(small.architecture))
    with Trainer(replace(small, steps_per_update=1)) as trainer, torch.random.fork_rng(devices=[]):
        batch, network = trainer.batches[0], trainer.model.network
        rows = min(settings.ppo_minibatch_size or settings.ppo_batch_size, MAX_ROWS)
        seen, masks = trainer.model.positions(rows)
        packed = network.pack({name: torch.from_numpy(array) for name, array in seen.items()})
        given = isinstance(network, SparseNetwork), batch.spec, packed, torch.from_numpy(masks)

        def backward() -> None:
            head, values = evaluate(network, *given)
            (head.entropy().sum() + values.sum()).backward()

        gradient = min(timeit.repeat(backward, number=1, repeat=TIMINGS)) / rows
        env = statistics.median(_time_step(batch, turn) for turn in range(2 * TIMINGS + 1))
    return Costs(env / batch.slots, gradient, network.has_fixed_shapes)


def _time_step(batch: Batch, seed: int) -> float:
    buffers, shape = batch.buffers, (batch.slots, batch.spec.action_width)
    acting, actions = buffers.acting[:, 0], np.zeros(shape, batch.spec.action_dtype)
    uniforms = np.random.default_rng(seed).random(shape)
    actions[acting] = sample_actions(batch.spec, buffers.masks[acting, 0], uniforms[acting])
    seconds = timeit.timeit(lambda: batch.step(actions[:, None]), number=1)
    batch.reset(buffers.ended)
    return seconds
