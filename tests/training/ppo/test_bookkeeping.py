import copy

import numpy as np
import pytest
import torch
from _sparring_native import ppo as native
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from envs.errors import SparringError
from tests.training.toys import SMALL, SPECS, Cues, make_model, weights
from training.networks.build import build_network
from training.ppo.algorithm import gradients
from training.ppo.descent import AdamState, Gradient, descending
from training.ppo.graphs import Graphs
from training.ppo.minibatches import shuffled_batches
from training.ppo.rollout import Samples
from training.ppo.tally import Tally
from training.settings.schema import Settings


@pytest.mark.parametrize("max_norm", [0.1, 100])
def test_a_step_is_torchs_clip_and_adam(max_norm):
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 5, 3), nn.Flatten(), nn.Linear(5, 37), nn.Linear(37, 1)
    ours = nn.Sequential(*layers).to(memory_format=torch.channels_last)
    theirs, inputs = copy.deepcopy(ours), torch.randn(6, 4, 3, 3, 3)
    adam = AdamState.of([{"params": list(ours.parameters())}], 0.01)
    reference = torch.optim.Adam(theirs.parameters(), 0.01, eps=1e-5)
    gradient = Gradient(ours, torch.device("cpu"))
    for step, batch in enumerate(inputs):
        for network in (ours, theirs):
            network[2].bias.requires_grad_(step >= 2)
        reference.zero_grad()
        theirs(batch).square().mean().backward()
        norm = nn.utils.clip_grad_norm_(theirs.parameters(), max_norm)
        reference.step()
        with descending(adam, gradient, max_norm, Graphs(False)) as descent:
            gradient.buffer.zero_()
            ours(batch).square().mean().backward()
            assert descent.step(1) and descent.totals()[-1] == pytest.approx(float(norm), 1e-4)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-6, rtol=0)
    found, expected = (each.state_dict()["state"] for each in (adam.as_torch(), reference))
    torch.testing.assert_close(found, expected, atol=1e-6, rtol=1e-4)


def test_asking_for_the_optimiser_changes_no_bit_and_an_option_set_on_it_applies():
    plain, asked, decayed = (make_model() for _ in "abc")
    for model in (plain, asked, decayed):
        model.iterate()
    assert len(asked.policy.optimizer.state) == len(list(asked.network.parameters()))
    decayed.policy.optimizer.param_groups[0]["weight_decay"] = 100
    for model in (plain, asked, decayed):
        model.iterate()
    assert torch.equal(weights(asked), weights(plain))
    assert weights(decayed).norm() < weights(plain).norm()


def test_a_hook_on_a_weight_sees_its_gradients_and_changes_no_bit():
    plain, hooked, seen = make_model(), make_model(), []
    hooked.network.policy.weight.register_hook(seen.append)
    for model in (plain, hooked):
        _, updated = model.iterate()
    assert len(seen) >= updated.optimizer_steps and all(each.any() for each in seen)
    assert torch.equal(weights(hooked), weights(plain))


def test_a_zip_holds_adams_state_and_carries_on_from_it(tmp_path):
    model = make_model()
    model.iterate()
    model.save(tmp_path / "model.zip")
    assert isinstance(model.policy.adam, AdamState)
    loaded = model.load(tmp_path / "model.zip", device="cpu").policy
    for policy in (model.policy, loaded):
        sum(each.sum() for each in policy.network.parameters()).backward()
        policy.optimizer.step()
    assert torch.equal(weights(loaded), weights(model))


def test_a_parameter_in_float64_learns():
    class Doubles(nn.Linear):
        def forward(self, features):
            return super().forward(features.double()).float()

    network = build_network(SPECS["discrete"], SMALL, custom=Doubles(6, 8).double())
    before = network.module.weight.clone()
    make_model(network=network).iterate()
    assert 0 < (network.module.weight - before).abs().max() < 0.01


@settings(max_examples=40)
@given(st.integers(0, 40), st.integers(1, 9), st.none() | st.integers(1, 9))
def test_an_epoch_deals_each_sample_once_and_normalises_each_batch(count, batches, minibatch):
    numbers, advantages = torch.arange(count), torch.arange(count).float().square()
    seen = {"wide": numbers.repeat(9, 1).T, "bare": numbers.to(torch.uint16)}
    samples = Samples(seen, numbers.byte()[:, None], numbers, numbers, advantages, numbers.float())
    chosen, dealt, sizes = Settings(ppo_epochs=1, ppo_minibatch_size=minibatch), [], []
    for size, parts in shuffled_batches(samples, chosen, torch.Generator(), batches):
        rows, found = [], []
        for part in parts:
            assert len(part) <= (minibatch or size)
            for name, array in part.tensors().items():
                assert name == "advantages" or (part.actions.numpy() == array.numpy().T).all()
            rows, found = rows + part.actions.tolist(), found + part.advantages.tolist()
        own = advantages[rows]
        expected = (own - own.mean()) / own.std() if size > 1 else own
        assert len(rows) == size and found == pytest.approx(expected.tolist(), abs=1e-4)
        dealt, sizes = dealt + rows, [*sizes, size]
    assert sorted(dealt) == numbers.tolist()
    assert len(sizes) == batches and max(sizes) - min(sizes) <= 1


def test_a_share_scales_the_gradient_and_its_measures():
    model = make_model()
    samples, runner, found = model.collect().experience.samples, model.learner, []
    for share in (1, 0.25):
        next(gradients(runner, samples, model.settings, torch.Generator(), share=share))
        found.append(runner.gradient.buffer / share)
    torch.testing.assert_close(*found)


@given(st.lists(st.floats(width=32), max_size=40))
def test_all_finite_is_numpys(values):
    array = np.array(values, np.float32)
    assert native.all_finite(array) == np.isfinite(array).all()


def test_wrong_arrays_are_refused():
    source, target = np.zeros((4, 3), np.uint8), np.zeros((2, 3), np.uint8)
    floats, step = np.zeros(5, np.float32), np.zeros((), np.float32)
    unaligned = np.zeros(21, np.uint8)[1:].view(np.float32)
    batch, gather = Cues(SPECS["discrete"], 3), native.Gather([(source, target)])
    arrays, running = batch.buffers.arrays(), Tally(batch).running
    for call in (
        lambda: gather.take(np.array([4])),
        lambda: gather.take(np.array([-1])),
        lambda: gather.take(np.array([0, 1, 2])),
        lambda: native.Gather([(source, target[:, :2].copy())]),
        lambda: native.Gather([(source, target[::-1])]),
        lambda: native.Gather([(None, target)]),
        lambda: native.Adam([(floats, floats, floats, floats[:4], step, 1.0, 0.9, 0.9, 1.0)]),
        lambda: native.Adam([(floats, floats, floats, unaligned, step, 1.0, 0.9, 0.9, 1.0)]),
        lambda: native.Adam([(floats, floats, floats, floats, floats[:0], 1.0, 0.9, 0.9, 1.0)]),
        lambda: native.Tally(3, 1, 1).record(np.ones(3, bool)),
        lambda: native.Tally(3, 1, 1).episodes(1),
        lambda: native.Tally(4, 1, 1).watch(arrays, running),
        lambda: native.Tally(3, 1, 2).watch(arrays, running),
        lambda: native.Tally(3, 1, 1).watch(arrays | {"elapsed": None}, running),
        lambda: native.Tally(3, 1, 1).watch(arrays, {}),
        lambda: Tally(batch).record(np.ones(2, bool)),
    ):
        with pytest.raises((SparringError, TypeError)):
            call()
