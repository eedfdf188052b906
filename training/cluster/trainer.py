"""A Trainer whose envs are on a cluster."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import ray

from envs.agents.loading import load_agent
from evaluation.arena import Stopped
from evaluation.cluster import open_cluster
from evaluation.results import Results
from evaluation.spreading import split_evenly
from training.cluster.briefing import ActorConfig, Setup
from training.cluster.fleet import Fleet
from training.cluster.model import ClusterPPO
from training.console import Console
from training.opponents import eval_opponent
from training.ppo.interface import StopCheck, never
from training.settings.layers import stage_options
from training.settings.schema import Settings
from training.trainer import Trainer

#: The learner's own envs, which give the positions that an export is checked on.
MAX_OWN_SLOTS = 4


class ClusterTrainer(Trainer):
    """Entering it joins the cluster and waits for the actors, unless `stop` comes first."""

    model: ClusterPPO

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
        self._graduated, self._console, self._stop = graduated, console, stop
        self._briefing = ActorConfig(self.league)

    def __enter__(self) -> Self:
        settings = self.settings
        with contextlib.ExitStack() as stack:
            cluster = stack.enter_context(open_cluster(str(settings.cluster), settings.actors or 1))
            options = stage_options(settings, self.stage)
            cluster.check_env(settings.env, options, eval_opponent(settings))
            shares = split_evenly(settings.n_envs, settings.actors or cluster.width())
            self.groups = len(shares)
            self.fleet = stack.enter_context(Fleet(shares, self._briefing, self._console))
            super().__enter__()
            stack.enter_context(self._closing)
            self._briefing.setup = cluster.share(self._what_actors_need())
            self.fleet.start(self._stop)
            self._closing = stack.pop_all()
        return self

    def describe(self) -> str:
        nodes, wanted = self.fleet.nodes, len(self.fleet.shares)
        some = f"{len(nodes)} of {wanted}" if len(nodes) < wanted else wanted
        return f"{super().describe()}, actors={some}, nodes={len(set(nodes))}"

    def figures(self) -> dict[str, float]:
        nodes, lost, self.fleet.lost = self.fleet.nodes, self.fleet.lost, 0
        return {
            "cluster/actors": len(nodes),
            "cluster/nodes": len(set(nodes)),
            "cluster/lost": lost,
            "cluster/bytes": self.model.bytes_received,
        }

    def play(self, export: Path, seeds: np.ndarray, stop: StopCheck) -> Results:
        agent = load_agent(export)
        parts = split_evenly(len(seeds), max(len(self.fleet.nodes), 1))
        played = self.fleet.run([("play", agent, seeds[part]) for part in parts], stop)
        if played is None:
            raise Stopped
        return played[0].followed_by(played[1:])

    def _algorithm(self) -> Callable[..., ClusterPPO]:
        return partial(ClusterPPO, fleet=self.fleet, league=self.league)

    def _open_batches(self) -> None:
        self._briefing.stage = self.stage
        slots = min(self.fleet.shares[0].stop, MAX_OWN_SLOTS)
        self.batches.append(self.open_batch(slots, 1, 0, self.league.opponent()))

    def _what_actors_need(self) -> Setup:
        learners_own = {"save_dir": None, "init_from": None, "extensions": ()}
        settings = replace(self.settings, architecture="auto", **learners_own)  # type: ignore[arg-type]
        network = copy.deepcopy(self.model.network).cpu().eval()
        return Setup(settings, network, self._graduated, ray.get_runtime_context().get_node_id())
