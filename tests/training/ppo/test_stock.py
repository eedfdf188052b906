import copy

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from envs.errors import SparringError
from envs.masks import is_legal
from envs.spec import unpack_masks
from tests.training.toys import SPECS, Cues, make_model, network_for, weights
from training.algorithms import STOCK
from training.networks.heads import evaluate
from training.ppo.algorithm import copy_observations
from training.ppo.model import PackedPPO
from training.ppo.policy import NetworkPolicy
from training.ppo.stock import ENTROPY_LOSS, STOCK_NAMES
from training.vec_env import BatchVecEnv

SLOTS, STEPS = 8, 12
HYPER = {"policy_lr": 0.02, "critic_lr": 0.02, "ppo_ent_coef": 0.05, "ppo_clip_range": 0.05}


def gradients_at_each_step(policy):
    seen = []

    def record(*_):
        seen.append(torch.cat([each.grad.flatten() for each in policy.network.parameters()]))

    policy.optimizer.register_step_pre_hook(record)
    return seen


@pytest.mark.parametrize("kind", ["discrete", "sparse", "multi", "image"])
def test_advantages_loss_and_gradients_are_those_of_stock(kind):
    """Stock plays the same actions in the same games, and does all the rest for itself."""
    network = network_for(kind)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.1 * torch.randn(parameter.shape, generator=torch.manual_seed(0))
    ours = make_model(
        kind,
        network=copy.deepcopy(network),
        ppo_batch_size=SLOTS * STEPS,
        ppo_minibatch_size=20,
        ppo_epochs=3,
        standardize_returns=False,
    )
    collected = ours.collect(HYPER)
    episodes = collected.episodes
    assert episodes.truncated.any() and not episodes.truncated.all()
    samples = collected.experience.samples

    batch = Cues(SPECS[kind], SLOTS)
    reset = batch.reset
    batch.reset = lambda where=None, *_, **__: reset(
        where, ours.batches[0].seeds if where is None else None
    )
    stock = MaskablePPO(
        NetworkPolicy,
        BatchVecEnv(batch),
        policy_kwargs={"network": network, "spec": SPECS[kind]},
        learning_rate=HYPER["policy_lr"],
        ent_coef=HYPER["ppo_ent_coef"],
        clip_range=HYPER["ppo_clip_range"],
        n_steps=STEPS,
        batch_size=SLOTS * STEPS,
        n_epochs=3,
        device="cpu",
    )
    played = iter(samples.actions.long().reshape(STEPS, SLOTS, *stock.action_space.shape))
    stock.policy.action_dist.get_actions = lambda deterministic: next(played)
    stock.set_logger(Logger(None, []))
    _, callback = stock._setup_learn(SLOTS * STEPS)
    stock.collect_rollouts(stock.env, callback, stock.rollout_buffer, STEPS)
    buffer = stock.rollout_buffer
    np.testing.assert_allclose(samples.log_probs, buffer.log_probs.ravel(), atol=1e-5)
    np.testing.assert_allclose(samples.advantages, buffer.advantages.ravel(), atol=1e-5)
    np.testing.assert_allclose(samples.targets, buffer.returns.ravel(), atol=1e-5)

    found, expected = gradients_at_each_step(ours.policy), gradients_at_each_step(stock.policy)
    updated = ours.update(collected)
    stock.train()
    logged = stock.logger.name_to_value
    assert len(expected) == 3 and logged["train/clip_fraction"] > 0
    torch.testing.assert_close(found, expected, atol=2e-5, rtol=1e-3)
    # Stock logs the loss and the KL of its last epoch alone, and the mean of the others.
    for name in ("policy_loss", "value_loss", "clip_fraction", "explained_variance"):
        assert getattr(updated, name) == pytest.approx(logged[STOCK_NAMES[name]], 1e-3, 1e-5), name
    assert updated.entropy == pytest.approx(-logged[ENTROPY_LOSS], 1e-4)
    parts = ("train/policy_gradient_loss", "train/value_loss", ENTROPY_LOSS)
    loss = np.dot([logged[name] for name in parts], [1, stock.vf_coef, stock.ent_coef])
    assert updated.loss == pytest.approx(loss, 1e-3)


def test_the_twin_runs_stocks_own_code():
    for name in ("collect_rollouts", "train"):
        assert getattr(PackedPPO, name) is getattr(MaskablePPO, name)


def test_the_twin_waits_for_a_slow_backend_as_stock_must():
    collected, updated = make_model(algorithm=STOCK, game={"waits": True}).iterate(HYPER)
    assert collected.decisions == collected.moves == updated.samples == SLOTS * STEPS


def test_a_sparse_policy_asks_for_masks():
    model = make_model("sparse")
    with pytest.raises(SparringError, match="Pass action_masks"):
        model.predict(model.positions(1).observations["observation"])


def test_the_twin_learns():
    model = make_model("sparse", algorithm=STOCK, ppo_epochs=2)
    for _ in range(25):
        episodes = model.iterate({"policy_lr": 0.01, "critic_lr": 0.01, "gae_gamma": 0.5})[
            0
        ].episodes
    assert episodes.returns.sum() / episodes.lengths.sum() > 0.8


def test_the_twin_refuses_what_stock_cannot_do():
    with pytest.raises(SparringError, match="mask one action component"):
        make_model("dependent", algorithm=STOCK)


@pytest.mark.parametrize("kind", SPECS)
def test_stock_opens_the_zip_small_and_makes_our_greedy_choices(kind, tmp_path):
    model, spec = make_model(kind), SPECS[kind]
    model.iterate(HYPER)
    model.save(tmp_path / "model.zip")
    loaded = MaskablePPO.load(tmp_path / "model.zip", device="cpu")
    assert type(loaded) is MaskablePPO
    assert loaded.rollout_buffer.rewards.size == STEPS

    buffers = model.batches[0].buffers
    masks, observation = buffers.masks[:, 0], copy_observations(model.batches)
    seen = {name: torch.from_numpy(array[:, 0]) for name, array in buffers.observations.items()}
    network = model.network
    head, _ = evaluate(network, kind == "sparse", spec, network.pack(seen), torch.from_numpy(masks))
    bits = unpack_masks(masks, spec.mask_bits)
    greedy, _ = loaded.predict(observation, deterministic=True, action_masks=bits)
    assert np.array_equal(greedy.reshape(SLOTS, -1), head.greedy())
    assert is_legal(
        spec, masks, loaded.predict(observation, action_masks=bits)[0].reshape(8, -1)
    ).all()


@pytest.mark.parametrize("kind", ["sparse", "dict", "image"])
def test_stock_carries_on_learning_from_the_zip(kind, tmp_path):
    model = make_model(kind)
    model.iterate(HYPER)
    model.save(tmp_path / "model.zip")
    loaded = MaskablePPO.load(tmp_path / "model.zip", BatchVecEnv(Cues(SPECS[kind], 4)), "cpu")
    assert torch.equal(weights(loaded.policy), weights(model))
    loaded.learn(48, reset_num_timesteps=False)
    assert loaded.num_timesteps == 96 + 48
    assert {int(each["step"]) for each in loaded.policy.optimizer.state.values()} == {2 + 1}
    assert not torch.equal(weights(loaded.policy), weights(model))
