"""A Trainer whose shards are on a cluster, one in each actor."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import ray

from envs.agents.loading import AgentSource, load_agent
from evaluation.cluster.archive import pack
from evaluation.cluster.connection import open_cluster
from training.cluster.actor import ActorLink
from training.console import Console
from training.opponents import eval_opponent
from training.ppo.interface import StopCheck, never
from training.settings.layers import stage_options
from training.settings.schema import Settings
from training.shards.fleet import POLL_SECONDS, Link
from training.shards.host import Setup
from training.shards.plan import can_share_gradients
from training.shards.trainer import ShardedTrainer

#: How long a run waits for the rest of its actors, once one is ready. Later ones join as they come.
START_SECONDS = 60
#: Ray takes longer to notice a lost node than a save after Ctrl+C may take.
ANSWER_SECONDS = 3
#: With fewer samples for each actor, a round trip costs more than their gradient does.
MIN_ACTOR_BATCH = 512


class ClusterTrainer(ShardedTrainer):
    """Entering it joins the cluster and waits for the actors, unless `stop` comes first."""

    def __init__(
        self,
        settings: Settings,
        stage: int = 0,
        graduated: bool = False,
        *,
        console: Console,
        stop: StopCheck = never,
    ) -> None:
        super().__init__(settings, stage, graduated)
        self._console, self._stop, self.answer_seconds = console, stop, ANSWER_SECONDS

    def __enter__(self) -> Self:
        settings = self.settings
        with contextlib.ExitStack() as stack:
            cluster = stack.enter_context(open_cluster(str(settings.cluster), settings.actors or 1))
            options = stage_options(settings, self.stage)
            cluster.check_env(settings.env, options, eval_opponent(settings))
            count = min(settings.actors or cluster.width(), settings.n_envs)
            pays = (
                count > 1
                and min(settings.ppo_batch_size, settings.steps_per_update)
                >= MIN_ACTOR_BATCH * count
            )
            self.split(count, pays and can_share_gradients(settings, self.device.type), threads=1)
            room = max(int(ray.available_resources().get("CPU", 0)), 1)
            self._actors = [ActorLink(self._console) for _ in range(count)]
            for actor in self._actors:
                stack.callback(actor.close)
            super().__enter__()
            stack.enter_context(self._closing)
            self._wait_for_actors(min(room, count))
            self._closing = stack.pop_all()
        return self

    def connect(self, setup: Setup) -> Sequence[Link]:
        archive = ray.put(pack(setup))
        for actor in self._actors:
            actor.set_up(archive)
        return self._actors

    def portable(self, export: Path) -> AgentSource:
        return load_agent(export)

    def describe(self) -> str:
        nodes = self._nodes()
        some = f"{len(nodes)} of {self.groups}" if len(nodes) < self.groups else self.groups
        work = "collect and compute gradients" if self.learns else "collect"
        return f"{super().describe()}, actors={some}, which {work}, nodes={len(set(nodes))}"

    def figures(self) -> dict[str, float]:
        nodes, actors = self._nodes(), self._actors
        figures: dict[str, float] = {
            "cluster/actors": len(nodes),
            "cluster/nodes": len(set(nodes)),
            "cluster/lost": sum(actor.lost for actor in actors),
            "cluster/bytes": sum(actor.bytes_received for actor in actors),
        }
        for actor in actors:
            actor.lost = actor.bytes_received = 0
        return figures

    def _nodes(self) -> list[str]:
        return [actor.node for actor in self._actors if actor.node]

    def _wait_for_actors(self, wanted: int) -> None:
        deadline = time.monotonic() + START_SECONDS
        while (ready := sum(actor.is_ready() for actor in self._actors)) < wanted:
            is_late = time.monotonic() > deadline
            if self._stop() or (is_late and ready):
                break
            if is_late:
                self._console.warn("No actor has started yet. Waiting for a free CPU.")
            time.sleep(POLL_SECONDS)
        for actor in self._actors:
            actor.is_late = True
