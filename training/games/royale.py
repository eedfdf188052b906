"""Clash Royale's network and tuned settings, and RoyaleLearn as the baseline to time."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from envs.registry import GAMES
from training.games import ROYALELEARN, Baseline, GameTraining, Update

if TYPE_CHECKING:
    from envs.spec import Spec
    from training.networks.base import Network
    from training.networks.settings import NetworkSettings

#: In steps, so that a short run learns as fast as the start of a long one does.
RATE = "0:1.3e-3,300k:1e-3,1.3M:1e-4"
PLANES_FAST = {
    "opponent": "heuristic:6,random:1",
    "eval_opponent": "heuristic",
    "trunk_channels": 32,
    "trunk_blocks": 1,
    "critic_hidden": 64,
    "total_steps": "1.3M",
    "eval_games": 64,
    "test_games": 100,
    "n_envs": 32,
    "steps_per_update": 4096,
    "ppo_batch_size": 256,
    "ppo_epochs": 2,
    "policy_lr": RATE,
    "critic_lr": RATE,
    "ppo_ent_coef": "0:0.005,1.3M:0.002",
    "gae_gamma": "0:0.99,600k:0.995",
    "gae_lambda": 0.9,
}

FAST = PLANES_FAST | {
    "opponent": "heuristic",
    "trunk_channels": 64,
    "trunk_blocks": 2,
    "critic_hidden": 96,
    "ppo_epochs": 3,
    "ppo_ent_coef": "0:0.002,1.3M:0.0007",
    "gae_gamma": 0.99,
}

#: The game time of one step of RoyaleGym's `make_env()`.
STEP_MS = 500


def build_network(spec: Spec, settings: NetworkSettings) -> Network:
    from training.games.royale_network import RoyaleNetwork
    from training.games.royale_records_network import RecordsNetwork
    from training.networks.default import DefaultNetwork

    if settings.architecture == "mlp":
        return DefaultNetwork(spec, settings)
    return RoyaleNetwork(settings) if spec.grid else RecordsNetwork(settings)


def build_env() -> Any:
    """RoyaleLearn finds this again by its name, so it cannot be a lambda."""
    from royalegym import make_env

    return make_env()


@contextmanager
def open_royalelearn(threads: int, device: str) -> Iterator[Update]:
    """What `Learner.learn` does, an update at a time."""
    from royalelearn import Learner, LearningCoordinator

    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        config = Learner(build_env, threads=threads, device=device, save_dir=folder).config
        coordinator = LearningCoordinator(
            config, device=device, run_dir=folder, printer=None, install_signal_handler=False
        )
        # Its progress lines would mix with a command's line of JSON.
        with redirect_stdout(io.StringIO()), coordinator as run:

            def update() -> int:
                before = run.cumulative_env_steps
                run.iterate()
                return int(run.cumulative_env_steps - before)

            yield update


def steps_per_move(options: Mapping[str, Any]) -> float:
    return float({**GAMES["royale/Battle-v0"].defaults(), **options}["decision_ms"] / STEP_MS)


TRAINING = GameTraining(
    presets={"fast": FAST, "royalelearn": ROYALELEARN},
    network=build_network,
    baseline=Baseline("RoyaleLearn", "royalelearn", "royalegym", open_royalelearn, steps_per_move),
)
PLANES_TRAINING = replace(TRAINING, presets={**TRAINING.presets, "fast": PLANES_FAST})
