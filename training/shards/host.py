"""What plays some shards of a run and works out their gradients, in any process. It loads no SB3.

A shard is a share of the run's `n_envs`, with its own rollout. It gives the same bits in any host.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from envs.adapters.worker import CACHE_LINE
from envs.agents.loading import AgentSource, as_agent
from envs.batch import Batch
from envs.seeds import SeedRange, draw_seeds
from envs.sources import open_batch
from evaluation.arena import Stopped, play_games
from evaluation.results import Results
from training.league import League, Record
from training.networks.base import Network
from training.networks.extended import normalizer_of
from training.networks.settings import remembers
from training.opponents import eval_opponent, for_learning
from training.ppo import state as states
from training.ppo.acceleration import Runner, has_native_bf16
from training.ppo.actors import ActorGroup, Chooser, fill_rollout
from training.ppo.algorithm import AddGradient, gradients, step_locals, training_critic_only
from training.ppo.device import Lane, flushing_denormals, keep_freed_memory
from training.ppo.interface import Acceleration, StopCheck, never
from training.ppo.returns import ReturnScale
from training.ppo.rollout import Rollout, Samples, take_samples
from training.settings.layers import stage_options
from training.settings.schema import Settings
from training.shards.wire import Piece, pack_rollout

CPU = torch.device("cpu")

Arrays = dict[str, np.ndarray]
#: A method of `Host`, and its arguments after the shard's number.
Call = tuple[Any, ...]


@dataclass(frozen=True)
class Setup:
    """What stays the same for a whole launch."""

    settings: Settings
    network: Network
    graduated: bool
    #: Each shard's slots among the run's `n_envs`.
    spans: Sequence[slice]
    #: For torch and the engine, in each host.
    threads: int
    #: Whether the shards work out gradients. Otherwise they hand over their rollouts.
    learns: bool
    weight_bytes: int
    gradient_size: int
    #: As `Algorithm` has them.
    chooser: Callable[[Runner, ReturnScale, Settings, StopCheck], Chooser] | None = None
    add_gradient: AddGradient | None = None


@dataclass(frozen=True)
class News:
    """What may change between two updates, apart from the weights."""

    stage: int = 0
    #: By place in the league.
    records: Mapping[str, Record] = field(default_factory=dict)
    snapshots: Mapping[str, Arrays] = field(default_factory=dict)


class Request(NamedTuple):
    calls: Mapping[int, Call]
    news: News | None


@dataclass(frozen=True)
class RolloutPlan:
    steps: int
    action_seed: int
    #: For the games, if they have to start afresh.
    episode_seed: int
    #: The run's decisions so far, which errors name.
    run_steps: int
    acceleration: Acceleration
    #: The settings that follow schedules, as they are now.
    scheduled: Mapping[str, float]
    scale: Arrays
    #: Whether a callback is to be shown each step.
    is_watched: bool = False


@dataclass(frozen=True)
class UpdatePlan:
    #: The gradients that each shard gives in an epoch.
    rounds: int
    #: By shard: its share of the batches that it has a part in.
    shares: Sequence[float]
    seed: int
    #: After it has observed this rollout.
    scale: Arrays
    critic_only: bool


class ShardGradient(NamedTuple):
    """A shard's part of one optimiser step."""

    rows: int
    vector: Any


class Weights:
    """Copies a network's state to and from one array of bytes, while its tensors stay in place."""

    def __init__(self, network: nn.Module) -> None:
        self._tensors = list(network.state_dict().values())
        self._arrays = [each.numpy(force=True) for each in self._tensors]
        sizes = [-(-each.nbytes // CACHE_LINE) * CACHE_LINE for each in self._arrays]
        *self._starts, self.size = np.cumsum([0, *sizes]).tolist()
        self._use(np.zeros(self.size, np.uint8))

    def read(self) -> np.ndarray:
        for part, array in zip(self._parts, self._arrays, strict=True):
            part[...] = array
        return self._bytes

    def write(self, weights: np.ndarray) -> None:
        """For a network on the CPU."""
        if weights is not self._bytes:
            self._use(weights)
        for part, array in zip(self._parts, self._arrays, strict=True):
            array[...] = part
        torch.autograd.graph.increment_version(self._tensors)

    def _use(self, memory: np.ndarray) -> None:
        places = zip(self._arrays, self._starts, strict=True)
        self._parts = [np.ndarray(a.shape, a.dtype, memory.data, start) for a, start in places]
        self._bytes = memory


@dataclass
class Shard:
    group: ActorGroup
    #: Whether games are under way in its batch.
    playing: bool = False
    rollout: Rollout | None = None
    samples: Samples | None = None
    #: The gradients that are left of the update under way.
    steps: Iterator[int] = field(default_factory=lambda: iter(()))


class Host:
    """It opens a shard when that is first played.

    Args:
        vectors: Where each shard's gradient is put.
        compress: Whether rollouts will cross a network.
        runner: In the trainer's own process, gives what runs the trainer's network.
    """

    def __init__(
        self,
        setup: Setup,
        vectors: np.ndarray | None = None,
        compress: bool = False,
        runner: Callable[[], Runner] | None = None,
    ) -> None:
        self._setup, self._network, self._compress = setup, setup.network, compress
        self._settings, self._stage, self._trainers_runner = setup.settings, 0, runner
        shape = len(setup.spans), setup.gradient_size
        self._gradients = np.zeros(shape, np.float32) if vectors is None else vectors
        self._weights, self._scale = Weights(setup.network), ReturnScale()
        self._league = League(setup.settings, setup.graduated)
        self._shards: dict[int, Shard] = {}
        self._runners: dict[Acceleration, Runner] = {}
        self._arena: Batch | None = None
        self._stop: StopCheck = never

    def take_over_process(self) -> None:
        torch.set_num_threads(self._setup.threads)
        keep_freed_memory()

    def check_env(self) -> None:
        """Raises if this process cannot open the env."""
        self._open(1, eval_opponent(self._settings)).close()

    def close(self) -> None:
        shards, self._shards = self._shards, {}
        self._league.forget_batches()
        with contextlib.ExitStack() as stack:
            stack.callback(self._close_arena)
            for shard in shards.values():
                stack.callback(shard.group.batch.close)

    def answer(
        self, request: Request, weights: np.ndarray | None, stop: StopCheck
    ) -> dict[int, Any]:
        self._stop = stop
        if weights is not None:
            self._weights.write(weights)
        if request.news:
            self._follow(request.news)
        return {n: method(self, n, *rest) for n, (method, *rest) in request.calls.items()}

    def open(self, number: int) -> None:
        self._shard(number)

    def collect(self, number: int, plan: RolloutPlan) -> Piece:
        """Plays a rollout. The piece holds all of it, or only its returns if the shard learns."""
        shard, span = self._shard(number), self._setup.spans[number]
        group, batch = shard.group, shard.group.batch
        self._settings = replace(self._settings, **plan.scheduled)  # type: ignore[arg-type]
        if not shard.playing:
            batch.reset(seeds=draw_seeds(SeedRange.TRAINING, plan.episode_seed, span.stop)[span])
            group.tally.clear()
        if shard.rollout is None:
            shape = batch.spec, self._network, plan.steps, batch.slots
            shard.rollout = Rollout(*shape, CPU, self._setup.chooser is not None)
        self._runner = self._runner_for(plan.acceleration, batch)
        generator = torch.Generator().manual_seed(plan.action_seed + number)
        self._network.eval()
        self._scale.load_state_dict(as_tensors(plan.scale))
        choose = None
        if chooser := self._setup.chooser:
            choose = chooser(self._runner, self._scale, self._settings, self._stop)
        rollout, shown = shard.rollout, []

        def note(step: int) -> bool:
            ended = [group.tally.just_ended()]
            shown.append(step_locals(rollout, step, batch.spec, ended, self._scale))
            return True

        shard.playing = False  # An error may leave a slot between its step and its reset.
        steps = fill_rollout(
            shard.rollout,
            [group],
            self._runner,
            generator,
            lambda _: plan.run_steps,
            self._stop,
            note if plan.is_watched else None,
            choose=choose,
        )
        shard.playing = True
        if steps < plan.steps:
            raise Stopped
        arrays: Any
        moments = {}
        if self._setup.learns:
            shard.samples = samples = take_samples(shard.rollout, self._scale, self._settings)
            arrays = {"returns": samples.targets.numpy(), "advantages": samples.advantages.numpy()}
            if normalizer := normalizer_of(self._network):
                moments = normalizer.measure(samples.observations)
        else:
            arrays = pack_rollout(shard.rollout, self._compress)
        moves, results = int(shard.rollout.elapsed.sum()), self._league.take_results()
        reports = group.tally.take(), *group.take_report()
        more: dict[str, Any] = {"moments": moments, "figures": batch.take_figures()}
        return Piece(batch.slots, arrays, *reports, results, moves, shown, **more)

    def first_gradient(self, number: int, plan: UpdatePlan) -> ShardGradient:
        """Begins an update on the shard's last rollout."""
        shard = self._shards[number]
        assert shard.samples is not None
        self._scale.load_state_dict(as_tensors(plan.scale))
        shard.samples.targets.copy_(self._scale.to_values(shard.samples.targets))
        generator = torch.Generator().manual_seed(plan.seed + number)
        parts = self._stop, plan.rounds, plan.shares[number], self._setup.add_gradient
        shard.steps = gradients(self._runner, shard.samples, self._settings, generator, *parts)
        self._critic_only = plan.critic_only
        self._network.train()
        return self.next_gradient(number)

    def next_gradient(self, number: int) -> ShardGradient:
        with (
            training_critic_only(self._network) if self._critic_only else contextlib.nullcontext(),
            flushing_denormals(),
        ):
            if (rows := next(self._shards[number].steps, None)) is None:
                raise Stopped
        self._gradients[number] = self._runner.gradient.buffer.numpy()
        return ShardGradient(rows, self._gradients[number])

    def take_over(self, number: int, rollout: RolloutPlan, update: UpdatePlan) -> ShardGradient:
        """Stands in for a host that was lost in mid-update, with a rollout of its own."""
        self.collect(number, rollout)
        return self.first_gradient(number, update)

    def play(
        self, number: int, agent: AgentSource, seeds: np.ndarray, opening: int, slots: int
    ) -> Results:
        """Plays validation games, in envs that stay open while the opponent is the same."""
        if self._arena is None:
            self._arena = self._open(slots, self._league.graduate or eval_opponent(self._settings))
        player = as_agent(agent, self._arena, self._settings.env, greedy=None)
        return play_games(self._arena, player, seeds, opening=opening, stop=self._stop)

    def get_episodes(self, number: int) -> Arrays:
        """Empty unless games are under way, and the env can give their state."""
        shard = self._shards.get(number)
        if not (shard and shard.playing):
            return {}
        return as_arrays(states.capture_episodes([shard.group.batch], [shard.group.tally]))

    def set_episodes(self, number: int, saved: Arrays) -> bool:
        if not (saved or number in self._shards):
            return False
        shard = self._shard(number)
        group = shard.group
        shard.playing = states.restore_episodes([group.batch], [group.tally], as_tensors(saved))
        return shard.playing

    def leave(self, number: int) -> Arrays:
        """Closes the shard, and returns its games for another host."""
        games = self.get_episodes(number)
        if shard := self._shards.pop(number, None):
            shard.group.batch.close()
        return games

    def _follow(self, news: News) -> None:
        had_graduate = self._league.graduate
        renewed = {place: as_tensors(weights) for place, weights in news.snapshots.items()}
        self._league.follow(self._network, news.records, renewed)
        if news.stage != self._stage:
            self.close()
            self._stage = news.stage
        elif self._league.graduate is not had_graduate:
            self._close_arena()

    def _shard(self, number: int) -> Shard:
        if number not in self._shards:
            span = self._setup.spans[number]
            slots, skip_forced = span.stop - span.start, not remembers(self._settings)
            batch = self._open(slots, self._league.opponent(), skip_forced)
            self._shards[number] = Shard(ActorGroup(batch, 0, self._network, Lane(CPU)))
        return self._shards[number]

    def _open(self, slots: int, opponent: Any, skip_forced: bool = False) -> Batch:
        batch = open_batch(
            self._settings.env,
            slots,
            threads=self._setup.threads,
            skip_forced=skip_forced,
            opponent=opponent,
            options=stage_options(self._settings, self._stage),
            keeps_game=bool(self._settings.wraps),
        )
        return for_learning(batch)

    def _close_arena(self) -> None:
        arena, self._arena = self._arena, None
        if arena:
            arena.close()

    def _runner_for(self, wanted: Acceleration, batch: Batch) -> Runner:
        if self._trainers_runner:
            return self._trainers_runner()
        if wanted not in self._runners:
            # A cluster's node may lack the trainer's BF16, and a GPU's choice says nothing of it.
            bf16 = wanted.bf16 and (not self._settings.cluster or has_native_bf16(CPU))
            own = replace(wanted, bf16=bf16, compile=wanted.compile and self._setup.learns)
            self._runners[wanted] = Runner(self._network, batch.spec, CPU, own)
        return self._runners[wanted]


def as_arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    """Copies, which pickle faster than tensors do."""
    return {name: tensor.numpy() for name, tensor in states.snapshot(tensors).items()}


def as_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
