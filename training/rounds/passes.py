"""A pass is the main trainer's PPO update, on one round. This runs as the training process."""

from __future__ import annotations

import contextlib
import os
import sys
from dataclasses import asdict
from multiprocessing.connection import Connection

import psutil
import torch

from envs.adapters.worker import connect
from envs.agents.exported import ExportedPolicy
from envs.errors import SparringError, one_line
from envs.options import decode, is_withheld
from envs.structs import convert
from training.export.exporter import Exporter
from training.games import training_of
from training.networks.build import build_network
from training.networks.loss import MEASURES
from training.networks.memory import FOLLOWS
from training.networks.settings import NetworkSettings
from training.ppo.acceleration import Runner
from training.ppo.algorithm import gradients, optimize
from training.ppo.descent import AdamState
from training.ppo.interface import Acceleration, StepFault, StopCheck
from training.ppo.returns import ReturnScale, explained_variance, lambda_returns
from training.ppo.rollout import Samples
from training.ppo.state import capture_adam, restore_adam
from training.rounds.process import Experience, Job, Model, Result, Start
from training.rounds.settings import RoundSettings
from training.settings.schema import Settings

REPORTED = (*MEASURES, "grad_norm", "optimizer_steps", "seconds")


def round_returns(experience: Experience, settings: RoundSettings) -> torch.Tensor:
    """Each decision's value plus its advantage."""
    rewards = torch.from_numpy(experience.rewards)[:, None]
    values = torch.from_numpy(experience.values)
    discounts = torch.full_like(rewards, settings.gae_gamma)
    decided = torch.ones_like(rewards, dtype=torch.bool)
    return lambda_returns(rewards, discounts, values[:, None], decided, settings.gae_lambda)[:, 0]


class Passes:
    """It keeps nothing from one job to the next: each brings the model that it starts from."""

    def __init__(self, start: Start) -> None:
        self._settings, self._origin = start.settings, start.origin
        meta = ExportedPolicy(start.model.export, start.origin).meta if start.model else {}
        # An export need not name its network's shape. Its weights must then fit the default one.
        shape = convert(meta.get("network") or {}, NetworkSettings, start.origin)
        training = training_of(start.env_id)
        network = build_network(start.spec, shape, training.build_network, seed=start.settings.seed)
        self._runner = Runner(network, start.spec, torch.device("cpu"), Acceleration())
        self._scale = ReturnScale()
        # A withheld option is code, such as a reward function, which the live game does not run.
        options = {k: decode(v) for k, v in meta.get("options", {}).items() if not is_withheld(v)}
        self._exporter = Exporter(
            network,
            start.spec,
            start.env_id,
            options,
            shape=asdict(shape),
            scale=self._scale,
            discount=lambda: start.settings.gae_gamma,
        )
        if training.mixes or meta.get("samples"):
            self._exporter.sample_by_default()
        self._optimizer = AdamState.of([{"params": list(network.parameters())}], start.settings.lr)
        if start.model:
            self._load(start.model)

    def model(self) -> Model:
        state = capture_adam(self._runner.network, self._optimizer)
        return Model(self._exporter.files(), {name: state[name].numpy() for name in state})

    def run(self, job: Job, stale: StopCheck) -> Result | None:
        """Returns None once `stale` says that a newer round has ended."""
        self._load(job.model)
        names = ("ppo_batch_size", "ppo_epochs", "ppo_ent_coef")
        ppo = Settings(**{name: getattr(self._settings, name) for name in names})
        shuffler = torch.Generator().manual_seed(self._settings.seed + job.round)
        samples, explained = self._samples(job.experience)
        steps = gradients(self._runner, samples, ppo, shuffler, stale)
        try:
            updated = optimize(self._runner, self._optimizer, steps, ppo)
        except StepFault:
            return Result(None, {})
        if updated is None or stale():
            return None
        figures = {name: getattr(updated, name) for name in REPORTED}
        return Result(self.model(), figures | {"explained_variance": explained})

    def _samples(self, experience: Experience) -> tuple[Samples, float]:
        """With the variance that the critic explained."""
        returns = round_returns(experience, self._settings)
        values = torch.from_numpy(experience.values[:-1])
        self._scale.observe(returns)
        observations = {name: torch.from_numpy(a) for name, a in experience.observations.items()}
        if self._runner.network.is_recurrent:
            observations[FOLLOWS] = torch.arange(len(returns)) > 0
        samples = Samples(
            self._runner.network.pack(observations),
            torch.from_numpy(experience.masks),
            torch.from_numpy(experience.actions),
            torch.from_numpy(experience.log_probs),
            advantages=returns - values,
            targets=self._scale.to_values(returns),
        )
        return samples, explained_variance(samples.advantages, returns)

    def _load(self, model: Model) -> None:
        self._scale.settle(0, 1)
        self._exporter.load(ExportedPolicy(model.export, self._origin), self._origin)
        state = {name: torch.tensor(array) for name, array in model.optimizer.items()}
        restore_adam(self._runner.network, self._optimizer, state)


def serve(connection: Connection) -> None:
    """Answers a `Start` with the first model or an error, and then each `Job` with its result."""
    start = connection.recv()
    try:
        passes = Passes(start)
    except SparringError as error:
        return connection.send(error)
    except Exception as error:  # The shape of the network comes from a file.
        cause = f"The network of {start.origin} cannot be built ({one_line(error)})."
        return connection.send(SparringError(f"{cause} Export it again."))
    first_model = passes.model()
    with contextlib.suppress(psutil.Error, OSError):
        if sys.platform != "win32":
            os.nice(start.settings.niceness)
        elif start.settings.niceness:
            psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    connection.send(first_model)
    while True:
        if job := connection.recv():
            connection.send(passes.run(job, stale=connection.poll))


if __name__ == "__main__":
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # The bot's stdout is for its JSON line.
    torch.set_num_threads(1)
    with contextlib.suppress(EOFError, ConnectionError):  # The bot has ended.
        serve(connect())
