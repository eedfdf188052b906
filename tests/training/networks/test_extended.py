"""Memory, frames, scaling and continuous actions, on each kind of network."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import nn
from torch.distributions import Categorical, Normal

from envs.errors import SparringError
from envs.sources import open_batch
from envs.spec import OBSERVATION, Spec, flat_action_space, pack_masks
from envs.translation import Translation, translate_seats
from tests.training.toys import BOX, SPECS, TwoHeads
from training.games import training_of
from training.networks.base import SparseNetwork
from training.networks.build import build_network
from training.networks.heads import evaluate
from training.networks.memory import FOLLOWS, MEMORY, as_sequences
from training.networks.settings import NetworkSettings

SMALL = {"trunk_channels": 16, "critic_hidden": 8, "memory_hidden": 6}
ROWS = 5


class Whole(nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.layer = nn.Linear(spec.shape[0], spec.mask_bits + 1)

    def forward(self, seen):
        outputs = self.layer(seen)
        return outputs[:, 1:], outputs[:, 0]


def made_up(spec):
    spec.observation_space.seed(0)
    rows = [spec.observation_space.sample() for _ in range(ROWS)]
    rows = [row if isinstance(row, dict) else {OBSERVATION: row} for row in rows]
    fields = {name: np.stack([row[name] for row in rows]) for name in spec.fields}
    return fields, pack_masks(np.ones((ROWS, spec.mask_bits), bool))


def check_sequence(network, spec, fields, masks):
    """One pass over two episodes is a pass for each decision, and the past shows in the result."""
    torch.manual_seed(0)
    for parameter in network.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    seen = {name: torch.from_numpy(array) for name, array in fields.items()}

    def run(rows, more):
        given = network.pack({name: array[rows] for name, array in seen.items()} | more)
        is_sparse = isinstance(network, SparseNetwork)
        head, values = evaluate(network, is_sparse, spec, given, torch.from_numpy(masks[rows]))
        torch.testing.assert_close(network.values(given), values)
        return head.entropy(), values, head.memory

    follows, steps = torch.tensor([False, True, True, False, True]), []
    for row in range(ROWS):
        steps.append(run(slice(row, row + 1), {MEMORY: steps[-1][2]} if follows[row] else {}))
    whole, forgetful = run(slice(None), {FOLLOWS: as_sequences(follows, 8)}), run(slice(None), {})
    expected = [torch.cat(parts) for parts in zip(*steps, strict=True)]
    torch.testing.assert_close(list(whole), expected, atol=1e-4, rtol=1e-4)
    assert torch.equal(whole[1] != forgetful[1], follows)
    assert (whole[0] != forgetful[0]).any()


@pytest.mark.parametrize(
    ("kind", "custom", "asked"),
    [
        ("dict", None, {"memory": "lstm", "frame_stack": 2}),
        ("image", None, {"frame_stack": 3}),
        ("dependent", None, {"memory": "gru"}),
        ("discrete", nn.Identity, {"memory": "gru", "frame_stack": 2}),
        ("discrete", Whole, {"memory": "lstm", "frame_stack": 3}),
        ("sparse", TwoHeads, {"memory": "lstm", "normalize_observations": False}),
    ],
)
def test_the_default_network_and_a_users_own_remember(kind, custom, asked):
    spec = SPECS[kind]
    network = build_network(spec, NetworkSettings(**SMALL, **asked), custom=custom)
    check_sequence(network, spec, *made_up(spec))


@pytest.mark.parametrize(
    ("env", "architecture", "has_side"),
    [
        *(("slay/Combat-v2", name, False) for name in ("joint", "fast", "climb")),
        *((env, "auto", False) for env in ("slay/Run-v4", "orbit/Duel-v1", "civ/Duel-v0")),
        ("connect_four/Duel-v0", "columns", True),
    ],
)
def test_a_games_network_remembers(env, architecture, has_side):
    with open_batch(env, ROWS) as batch:
        batch.reset(seeds=np.arange(ROWS, dtype=np.uint64))
        fields = {name: array[:, 0].copy() for name, array in batch.buffers.observations.items()}
        spec, masks = batch.spec, batch.buffers.masks[:, 0].copy()
    shape = NetworkSettings(architecture, **SMALL, memory="lstm", frame_stack=2)
    network = build_network(spec, shape, training_of(env).build_network)
    assert (network.side is not None) == has_side
    check_sequence(network, spec, fields, masks)


@pytest.mark.parametrize("shape", [(3,), (2, 5, 5), (5, 5, 2)])
def test_a_users_module_gets_the_frames_that_gymnasium_stacks(shape):
    class Noise(gym.Env):
        observation_space, action_space = spaces.Box(0, 9, shape, seed=0), spaces.Discrete(2)

        def reset(self, **_):
            return self.observation_space.sample(), {}

        def step(self, action):
            return self.observation_space.sample(), 0, False, False, {}

    env, given = gym.wrappers.FrameStackObservation(Noise(), 3, padding_type="zero"), []
    (module := nn.Flatten()).register_forward_pre_hook(lambda _, inputs: given.append(inputs[0]))
    asked = NetworkSettings(frame_stack=3, normalize_observations=False)
    network = build_network(Spec(Noise.observation_space, Noise.action_space), asked, custom=module)
    frames, memory = env.reset()[0], torch.zeros(1, network.memory_size)
    for _ in range(4):
        *_, memory = network({OBSERVATION: torch.from_numpy(frames[-1:]), MEMORY: memory})
        expected = np.concatenate(frames, axis=0 if shape[0] == 2 else -1)
        np.testing.assert_array_equal(given[-1][0], expected)
        frames = env.step(0)[0]


def test_scaling_follows_the_mean_and_the_deviation_of_all_that_it_has_observed():
    network = build_network(SPECS["dict"], NetworkSettings(normalize_observations=True))
    normalizer, rng = network.normalizer, np.random.default_rng(0)
    assert normalizer.names == ["a", "count"]  # The board holds flags.
    arrays = {"a": rng.normal(100, 1, (90, 5)).cumsum(0), "count": rng.integers(900, size=90)}
    for part in (slice(1), slice(1, 1), slice(1, 70), slice(70, 90)):
        seen = {name: torch.from_numpy(array[part]) for name, array in arrays.items()}
        normalizer.observe(normalizer.measure(seen))
    scaled = normalizer({name: torch.from_numpy(array) for name, array in arrays.items()})
    for name, array in arrays.items():
        np.testing.assert_allclose(scaled[name], (array - array.mean(0)) / array.std(0), atol=1e-4)


def test_a_role_is_scaled_by_its_own_observations_alone():
    wide, two = spaces.Box(0, 2000, (1,)), spaces.Discrete(2)
    spec = translate_seats({"a": (wide, two), "b": (wide, spaces.Discrete(3))}, seats=2)
    shown = [(0, 999), (0, 1001), (1, 10), (1, 30)]
    rows = [Translation.of(spec).of_seat(seat).fields(np.float32([x])) for seat, x in shown]
    seen = {name: torch.from_numpy(np.stack([row[name] for row in rows])) for name in spec.fields}
    normalizer = build_network(spec, NetworkSettings(normalize_observations=True)).normalizer
    for part in (slice(1), slice(1, 4)):
        normalizer.observe(normalizer.measure({name: seen[name][part] for name in seen}))
    assert normalizer(seen)["a/observation"].ravel().tolist() == pytest.approx([-1, 1, 0, 0])
    assert normalizer(seen)["b/observation"].ravel().tolist() == pytest.approx([0, 0, -1, 1])


@pytest.mark.parametrize("frames", [1, 2])
def test_a_new_memory_leaves_a_games_scores_and_values_as_they_were(frames):
    with open_batch(env := "connect_four/Duel-v0", 1) as batch:
        spec, build = batch.spec, training_of(env).build_network
    old, new = (
        build_network(spec, NetworkSettings("columns", frame_stack=frames, memory=memory), build)
        for memory in (None, "gru")
    )
    for parameter in old.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    new.take_weights(old)
    seen = {name: torch.from_numpy(array) for name, array in made_up(spec)[0].items()}
    torch.testing.assert_close(new(new.pack(seen))[:2], old(old.pack(seen))[:2])


def test_a_constant_part_and_a_tiny_one_have_the_chances_that_they_were_drawn_with():
    spec = Spec(BOX, flat_action_space([], [50, 0], [50, 1e-7]))
    network, masks = build_network(spec, NetworkSettings(**SMALL)), torch.zeros(99, 0).byte()
    head, _ = evaluate(network, False, spec, {OBSERVATION: torch.zeros(99, 6)}, masks)
    actions, log_probs = head.sample(torch.Generator().manual_seed(0))
    torch.testing.assert_close(head.log_prob(actions), log_probs, atol=1e-4, rtol=0)
    assert ((actions[:, 1] > 0) & (actions[:, 1] < 1e-7)).float().mean() > 0.5


def test_scaling_that_would_do_nothing_is_refused():
    with pytest.raises(SparringError, match="normalize_observations would do nothing"):
        build_network(SPECS["image"], NetworkSettings(normalize_observations=True))


def test_mixed_actions_have_the_chances_of_torchs_distributions():
    spec, count = Spec(BOX, flat_action_space([3], [-1, 10], [1, 30])), 4000
    network = build_network(spec, NetworkSettings(**SMALL))
    network.inner.policy.bias.data = torch.tensor([0.0, 5, 1, 50, -0.5])
    masks = torch.from_numpy(pack_masks(np.tile([True, False, True], (count, 1))))
    with torch.no_grad():
        head, _ = evaluate(network, False, spec, {OBSERVATION: torch.zeros(count, 6)}, masks)
    means = torch.tensor([1, 20 + 10 * np.tanh(-0.5)], dtype=torch.float32)
    bow, power = (
        Categorical(logits=torch.tensor([0, -1e9, 1])),
        Normal(means, torch.tensor([1, 10])),
    )
    actions, log_probs = head.sample(torch.Generator().manual_seed(0))
    expected = bow.log_prob(actions[:, 0]) + power.log_prob(actions[:, 1:]).sum(1)
    torch.testing.assert_close((log_probs, head.log_prob(actions)), (expected, expected))
    torch.testing.assert_close(head.entropy()[0], bow.entropy() + power.entropy().sum())
    torch.testing.assert_close(head.greedy()[0], torch.tensor([2, *means]))
    noise = (actions[:, 1:] - means) / power.stddev
    assert noise.mean(0).abs().max() < 0.05 and (noise.std(0) - 1).abs().max() < 0.05
    assert (actions[:, 0] == 2).float().mean() == pytest.approx(float(bow.probs[2]), abs=0.03)
