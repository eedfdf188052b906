"""Whole runs on a CUDA GPU, for `make gpu`. Without one, the same runs are slow tests on a CPU."""

import math

import pytest
import torch

from training import Learner
from training.networks.base import SparseNetwork
from training.ppo.device import Lane
from training.ppo.graphs import CALLS_BEFORE_CAPTURE, Graphs

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
on_each_device = pytest.mark.parametrize(
    "device", [pytest.param("cpu", marks=pytest.mark.slow), pytest.param("cuda", marks=needs_cuda)]
)
nothing_is_dropped = pytest.mark.filterwarnings("error:.*training goes on without it")
SMALL = {"n_envs": 64, "steps_per_update": 1024, "ppo_batch_size": 128, "eval_games": 2}
SMALL |= {"threads": 1, "verbose": 0}


@nothing_is_dropped
@on_each_device
@pytest.mark.parametrize(
    ("env", "more"),
    [
        ("slay/Combat-v2", {"max_policy_lag": 1}),
        ("slay/Combat-v2", {"preset": "strong", "trunk_channels": 32}),
        ("slay/Run-v4", {}),
        ("orbit/Duel-v0", {"opponent": "self"}),
        ("civ/Duel-v0", {}),
        ("CartPole-v1", {}),
    ],
)
def test_a_run_in_bf16_moves_between_devices(env, more, device, tmp_path):
    settings = SMALL | more | {"save_dir": tmp_path, "precision": "bf16"}
    for launch, place in enumerate((device, "cpu", device), 1):
        learner = Learner(env, device=place, **settings).learn(launch * 2048)
        assert learner.steps == launch * 2048 and learner.model.device.type == place
    # The weights that played a rollout are those that its update begins with, or nearly.
    assert all(row.get("train/approx_kl", 0) < 0.2 for row in learner.metrics)


@nothing_is_dropped
@on_each_device
def test_self_play_learns_to_beat_a_random_player(device, tmp_path):
    sizes = {"n_envs": 512, "steps_per_update": 8192, "ppo_batch_size": 1024, "eval_games": 200}
    settings = SMALL | sizes | {"opponent": "self", "eval_opponent": "random", "device": device}
    learner = Learner("connect_four/Duel-v0", save_dir=tmp_path, **settings).learn(250_000)
    assert learner.metrics[-1]["eval/win_rate"] > 0.8


class LegalColumns(SparseNetwork):
    has_fixed_shapes = True

    def __init__(self, spec):
        super().__init__()
        self.layer = torch.nn.Linear(math.prod(spec.observation_space.shape), 8)

    def forward(self, observations, rows, actions):
        outputs = self.layer(observations["observation"].flatten(1).float())
        return outputs.flatten().index_select(0, 8 * rows + actions), outputs[:, 7]


@nothing_is_dropped
@on_each_device
@pytest.mark.parametrize("network", [{}, {"architecture": LegalColumns}])
def test_alphazero_learns_the_searchs_policy_and_resumes(network, device, tmp_path):
    settings = SMALL | {"algorithm": "alphazero", "simulations": 4, "device": device}
    settings |= {"steps_per_update": 512, "policy_lr": 3e-3, "save_dir": tmp_path} | network
    for steps in (1024, 2048):
        learner = Learner("connect_four/Duel-v0", **settings).learn(steps)
    assert learner.steps == 2048 and learner.model.device.type == device
    entropies = [row["train/entropy"] for row in learner.metrics]
    assert entropies[-1] < entropies[0]


@needs_cuda
def test_a_gpu_still_draws_and_captures_after_a_capture_has_failed():
    device, failing, sound = torch.device("cuda", 0), Graphs(True), Graphs(True)
    with Lane(device).active():
        ones = torch.ones(3, device=device)
        with pytest.warns(UserWarning, match="A CUDA graph failed"):
            for _ in range(CALLS_BEFORE_CAPTURE + 2):
                assert failing.run(lambda given: given.sum().item(), (), ones) == 3
        assert torch.rand(3, device=device).lt(1).all()
        for _ in range(CALLS_BEFORE_CAPTURE + 2):
            assert sound.run(torch.sum, (), ones).item() == 3
    assert len(sound) == 1
