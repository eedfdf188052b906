"""One round's PPO pass, with the main trainer's returns, loss and optimiser steps."""

from __future__ import annotations

from dataclasses import asdict, fields

import numpy as np
import torch

from envs.agents.exported import ExportedPolicy
from training.export.exporter import Exporter
from training.networks.build import build_network
from training.networks.settings import NetworkSettings
from training.ppo.acceleration import Runner
from training.ppo.faults import StepFault
from training.ppo.interface import Acceleration, Hyperparameters, PPOSettings, StopCheck
from training.ppo.returns import ReturnScale, explained_variance, lambda_returns
from training.ppo.rollout import Samples
from training.ppo.update import MEASURES, Pending, optimize
from training.rounds.experience import Experience
from training.rounds.jobs import Job, Model, Passed, Start
from training.rounds.settings import RoundSettings
from training.settings.layers import game_of

ADAM_EPSILON = 1e-5
ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")
REPORTED = (*MEASURES, "grad_norm", "explained_variance", "optimizer_steps", "seconds")


def round_returns(experience: Experience, settings: RoundSettings) -> torch.Tensor:
    """Each decision's value plus its advantage."""
    rewards = torch.from_numpy(experience.rewards)[:, None]
    values = torch.from_numpy(np.append(experience.values, np.float32(experience.last_value)))
    discounts = torch.full_like(rewards, settings.gae_gamma)
    decided = torch.ones_like(rewards, dtype=torch.bool)
    return lambda_returns(rewards, discounts, values[:, None], decided, settings.gae_lambda)[:, 0]


class Passes:
    """It keeps nothing from one job to the next: each brings the model that it starts from."""

    def __init__(self, start: Start) -> None:
        self._settings, self._origin = start.settings, start.origin
        meta = ExportedPolicy(start.model.export, start.origin).meta if start.model else {}
        shape = _network_settings(meta.get("network"))
        network = build_network(start.spec, shape, game_of(start.env_id), seed=start.settings.seed)
        self._runner = Runner(network, start.spec, torch.device("cpu"), Acceleration())
        self._scale = ReturnScale()
        self._exporter = Exporter(
            network,
            start.spec,
            start.env_id,
            meta.get("options"),
            shape=asdict(shape),
            scale=self._scale,
        )
        self._parameters = dict(network.named_parameters())
        self._optimizer = torch.optim.Adam(
            network.parameters(), start.settings.lr, eps=ADAM_EPSILON, fused=True
        )
        if start.model:
            self._load(start.model)

    def model(self) -> Model:
        state = self._optimizer.state
        moments = {
            f"{name}.{key}": state[parameter][key].numpy().copy()
            for name, parameter in self._parameters.items()
            if parameter in state
            for key in ADAM_STATE
        }
        return Model(self._exporter.files(), moments)

    def run(self, job: Job, stale: StopCheck) -> Passed | None:
        """Returns None once `stale` says that a newer round has ended."""
        settings = self._settings
        self._load(job.model)
        size = settings.ppo_batch_size
        try:
            updated = optimize(
                self._runner,
                self._optimizer,
                self._pending(job.experience),
                0,
                PPOSettings(
                    ppo_batch_size=size, ppo_minibatch_size=size, ppo_epochs=settings.ppo_epochs
                ),
                Hyperparameters(ppo_ent_coef=settings.ppo_ent_coef),
                torch.Generator().manual_seed(settings.seed + job.round),
                stale,
            )
        except StepFault:
            return Passed(job.round, None, {}, "its loss or gradient was not finite")
        if updated is None or stale():
            return None
        return Passed(job.round, self.model(), {name: getattr(updated, name) for name in REPORTED})

    def _pending(self, experience: Experience) -> Pending:
        returns = round_returns(experience, self._settings)
        values = torch.from_numpy(experience.values)
        self._scale.observe(returns)
        observations = {name: torch.from_numpy(a) for name, a in experience.observations.items()}
        samples = Samples(
            self._runner.network.pack(observations),
            torch.from_numpy(experience.masks),
            torch.from_numpy(experience.actions),
            torch.from_numpy(experience.log_probs),
            advantages=returns - values,
            targets=self._scale.to_values(returns),
        )
        return Pending(samples, float(explained_variance(values, returns)), 0, 0)

    def _load(self, model: Model) -> None:
        self._scale.settle(0, 1)
        self._exporter.load(ExportedPolicy(model.export, self._origin), self._origin)
        self._optimizer.state.clear()
        for name, parameter in self._parameters.items():
            state = {key: model.optimizer.get(f"{name}.{key}") for key in ADAM_STATE}
            # Fused Adam trusts these shapes. Without them it starts this parameter afresh.
            shapes = [getattr(array, "shape", None) for array in state.values()]
            if shapes == [(), parameter.shape, parameter.shape]:
                self._optimizer.state[parameter] = {
                    key: torch.tensor(array, dtype=torch.float32) for key, array in state.items()
                }


def _network_settings(stored: object) -> NetworkSettings:
    """An export need not name its network's shape. Its weights must then fit the default one."""
    given = stored if isinstance(stored, dict) else {}
    return NetworkSettings(
        **{
            each.name: given[each.name]
            for each in fields(NetworkSettings)
            if type(given.get(each.name)) is type(each.default)
        }
    )
