import subprocess
import sys

import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import nn

from envs.errors import SparringError
from envs.spec import OBSERVATION, Spec
from tests.training.toys import SMALL, SPECS, TwoHeads, make_model, network_for
from training.games import GENERAL
from training.networks.base import example_observations
from training.networks.build import build_network
from training.networks.settings import NetworkSettings


def convolutions(shape, settings=SMALL):
    spec = Spec(spaces.Box(0, 1, shape, np.int8), spaces.Discrete(7))
    network = build_network(spec, settings)
    logits, values = network(example_observations(spec, 2))
    assert (logits.shape, values.shape) == ((2, 7), (2,))
    return [layer for layer in network.modules() if isinstance(layer, nn.Conv2d)]


@pytest.mark.parametrize(
    ("shape", "channels"),
    [((6, 7, 2), 2), ((2, 6, 7), 2), ((8, 8, 111), 111), ((111, 8, 8), 111), ((84, 60, 3), 3)],
)
def test_a_grid_is_convolved_whichever_end_its_channels_are_at(shape, channels):
    assert convolutions(shape)[0].in_channels == channels


def test_the_mlp_flattens_a_grid():
    assert not convolutions((6, 7, 2), NetworkSettings("mlp"))


def test_an_unknown_architecture_gets_the_nearest():
    with pytest.raises(SparringError, match="Did you mean 'mlp'"):
        GENERAL.build_network(SPECS["discrete"], NetworkSettings("mpl"))


def test_unscaled_inputs_give_a_nearly_uniform_first_policy():
    spec = Spec(spaces.Box(-np.inf, np.inf, (20,)), spaces.Discrete(4))
    logits, values = build_network(spec, SMALL)({OBSERVATION: 1e7 * torch.randn(50, 20)})
    assert max(logits.abs().max(), values.abs().max()) < 2


def test_weights_follow_from_the_seed_and_leave_the_global_generator_alone():
    before = torch.get_rng_state()
    first, again, other = (network_for("sparse", seed).trunk.weight for seed in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(torch.get_rng_state(), before)


class Own(nn.Module):
    def __init__(self, actions=5):
        super().__init__()
        self.actor, self.critic = nn.Linear(5, actions), nn.Linear(1, 1)

    def forward(self, observation):
        return self.actor(observation["a"]), self.critic(observation["count"][:, None])


@pytest.mark.parametrize("custom", [Own(), Own, lambda spec: Own(spec.action_space.n)])
def test_a_module_with_its_own_heads_trains_with_its_critic_at_the_critics_rate(custom):
    network = build_network(SPECS["dict"], SMALL, custom=custom)
    actor, critic = network.module.actor.bias.clone(), network.module.critic.bias.clone()
    make_model("dict", network=network).iterate({"critic_lr": 0})
    assert torch.equal(network.module.critic.bias, critic)
    assert not torch.equal(network.module.actor.bias, actor)


@pytest.mark.parametrize(
    ("kind", "custom", "message"),
    [
        ("dict", Own(4), r"returned \[3, 4\], \[3, 1\].*logits \[N, 5\]"),
        ("discrete", nn.Linear(9, 2), r"float32 of shape \[N, 6\]"),
        ("discrete", lambda: "mlp", "The network is a str"),
        ("dependent", TwoHeads, "scores independent components"),
    ],
)
def test_a_module_that_does_not_fit_is_told_what_would(kind, custom, message):
    with pytest.raises(SparringError, match=message):
        build_network(SPECS[kind], SMALL, custom=custom)


def test_the_settings_and_the_runtime_load_no_torch():
    modules = "training.networks.settings, training.ppo.interface, envs.agents.exported"
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
