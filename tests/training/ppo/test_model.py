import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback
from stable_baselines3.common.logger import Logger
from torch import nn

from envs.errors import SparringError
from envs.seeds import RANGE_BITS, SeedRange
from tests.training.toys import SMALL, SPECS, Cues, make_model, network_for, weights
from training.algorithms import PPO, STOCK
from training.networks.build import build_network
from training.networks.settings import NetworkSettings
from training.ppo.interface import Episodes, State
from training.ppo.model import PackedPPO

HYPER = {"policy_lr": 1e-2, "critic_lr": 1e-2, "gae_gamma": 0.5}


def through_files(state):
    tensors = safetensors.torch.load(safetensors.torch.save(state.tensors))
    return State(tensors, json.loads(json.dumps(state.meta, allow_nan=False)))


def after(calls):
    answers = iter([False] * calls)
    return lambda: next(answers, True)


def started(model, callback):
    model.set_logger(Logger(None, []))
    callback.init_callback(model)
    callback.on_training_start({}, {})
    return callback


def with_dropout():
    def layers():
        return nn.Sequential(nn.Linear(6, 16), nn.BatchNorm1d(16), nn.Dropout(0.3))

    return build_network(SPECS["discrete"], SMALL, custom=layers)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("discrete", {}),
        ("sparse", {"groups": (5, 3), "max_policy_lag": 1}),
        ("dependent", {"game": {"waits": True, "most_elapsed": 3}}),
    ],
)
def test_learns_to_follow_the_cue(kind, options):
    model = make_model(kind, ppo_epochs=2, **options)
    rates = []
    for _ in range(25):
        episodes = model.iterate(HYPER)[0].episodes
        rates.append(episodes.returns.sum() / episodes.lengths.sum())
    assert rates[0] < 0.5
    assert np.mean(rates[-3:]) > 0.85


def test_counts_decisions_apart_from_samples_and_moves():
    model = make_model(steps_per_update=90, ppo_epochs=3, game={"most_elapsed": 3})
    collected, updated = model.iterate(HYPER)
    assert collected.decisions == model.num_timesteps == 96
    assert 96 < collected.moves < 3 * 96
    assert updated.samples == model.samples_optimized == 3 * 96
    assert (updated.optimizer_steps, updated.policy_lag, model.updates) == (6, 0, 1)


def test_a_waiting_slot_gives_no_decision_and_no_sample():
    collected, updated = make_model("dict", game={"waits": True}).iterate(HYPER)
    assert updated.samples == collected.decisions == collected.moves < 96


@pytest.mark.parametrize("kind", [PPO, STOCK])
def test_reports_each_episode_and_game_as_the_env_played_it(kind):
    model = make_model(groups=(1,), algorithm=kind, steps_per_update=50)
    batch, log = model.batches[0], []
    step = batch.step

    def logged(actions, where=None):
        step(actions)
        out = batch.buffers
        log.append((out.rewards.item(), out.ended.item(), out.game_over.item(), batch.ages.item()))

    batch.step = logged
    episodes = Episodes.join([model.iterate(HYPER)[0].episodes for _ in range(3)])
    rewards, ended, over, ages = map(np.array, zip(*log, strict=True))
    assert np.array_equal(episodes.lengths, np.diff(np.flatnonzero(ended), prepend=-1))
    assert np.array_equal(episodes.returns, np.diff(rewards.cumsum()[ended], prepend=0))
    assert np.array_equal(episodes.reward_terms[:, 0], episodes.returns)
    assert np.array_equal(episodes.stats[:, 0], ages[ended])
    assert np.array_equal(episodes.outcomes, ~episodes.truncated)
    games = episodes.select(episodes.game_over)
    assert 1 < len(games) < len(episodes)
    assert np.array_equal(games.game_returns, np.diff(rewards.cumsum()[over], prepend=0))


def test_every_slot_of_every_group_gets_its_own_training_seed():
    model = make_model(groups=(3, 3))
    model.collect(HYPER)
    seeds = np.concatenate([batch.seeds for batch in model.batches])
    assert len(set(seeds)) == 6
    assert (seeds >> RANGE_BITS == SeedRange.TRAINING).all()


@pytest.mark.parametrize(
    ("kind", "options", "network"),
    [
        ("sparse", {}, None),
        ("dict", {"groups": (5, 3), "max_policy_lag": 1, "game": {"waits": True}}, None),
        ("discrete", {"max_policy_lag": 1}, with_dropout),
        ("image", {"algorithm": STOCK}, None),
        ("image", {"optimizer": "soap"}, None),
    ],
)
def test_a_resumed_run_has_the_bits_of_an_unbroken_one(kind, options, network):
    unbroken, resumed = (make_model(kind, network=network and network(), **options) for _ in "ab")
    for _ in range(3):
        unbroken.iterate(HYPER)
    assert resumed.set_state(through_files(unbroken.get_state()))
    returns = []
    for model in (unbroken, resumed):
        torch.rand(3), np.random.rand(3)
        returns.append([model.iterate(HYPER)[0].episodes.game_returns.tolist() for _ in range(3)])
    assert returns[0] == returns[1]
    first, second = unbroken.get_state(), resumed.get_state()
    assert first.meta == second.meta
    assert safetensors.torch.save(first.tensors) == safetensors.torch.save(second.tensors)


@pytest.mark.parametrize(
    "changed", [{"groups": (5,)}, {"groups": (8, 8)}, {"groups": (3,), "algorithm": STOCK}]
)
def test_a_state_restores_into_another_shape_with_fresh_episodes(changed):
    old, new = make_model(max_policy_lag=1), make_model(ppo_batch_size=20, **changed)
    for _ in range(2):
        old.iterate(HYPER)
    assert not new.set_state(through_files(old.get_state()))
    assert torch.equal(weights(new), weights(old))
    assert new.num_timesteps == 192
    steps = new.iterate(HYPER)[1].optimizer_steps
    assert {int(each["step"]) for each in new.policy.optimizer.state.values()} == {2 + steps}
    assert not set(new.batches[0].seeds) & set(old.batches[0].seeds)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda state: state.meta.update(version=2), "format version 2"),
        (lambda state: state.meta.pop("updates"), "missing required field `updates`"),
        (lambda state: state.tensors.pop("network.policy.bias"), "policy.bias has shape None"),
        (lambda state: state.tensors.pop("adam.policy.bias.exp_avg"), "exp_avg has shape None"),
        (lambda state: state.tensors["scale.mean"].fill_(np.nan), "NaN in scale.mean"),
        (lambda state: state.tensors["network.policy.bias"].resize_(2), r"\[2\], .* \[5\]"),
    ],
)
def test_a_bad_state_is_refused_and_changes_nothing(damage, message):
    trained, fresh = make_model(), make_model()
    trained.iterate(HYPER)
    state, before = trained.get_state(), weights(fresh)
    damage(state)
    with pytest.raises(SparringError, match=message):
        fresh.set_state(state)
    assert torch.equal(weights(fresh), before)
    assert fresh.num_timesteps == 0


def test_overlapping_the_update_gives_the_result_of_taking_turns():
    overlapped, in_turn = (make_model("sparse", (4, 4), max_policy_lag=1) for _ in "ab")
    updates = [overlapped.iterate(HYPER)[1] for _ in range(4)]
    for _ in range(4):
        in_turn.iterate(HYPER, started(in_turn, Recorder()))
    assert [each and each.policy_lag for each in updates] == [None, 0, 1, 1]
    assert torch.equal(weights(overlapped), weights(in_turn))


def test_the_minibatch_size_does_not_change_the_update():
    whole, in_parts = make_model("sparse"), make_model("sparse", ppo_minibatch_size=7)
    expected, found = whole.iterate(HYPER)[1], in_parts.iterate(HYPER)[1]
    assert vars(replace(found, seconds=0)) == pytest.approx(
        vars(replace(expected, seconds=0)), abs=1e-5
    )
    torch.testing.assert_close(weights(in_parts), weights(whole), atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", [PPO, STOCK])
@pytest.mark.parametrize("still", ["policy_lr", "critic_lr"])
def test_the_critic_has_its_own_learning_rate(kind, still):
    model, before = make_model(algorithm=kind), network_for("discrete").state_dict()
    model.iterate(HYPER | {still: 0.0})
    for name, weight in model.network.state_dict().items():
        is_still = name.startswith("critic.") == (still == "critic_lr")
        assert torch.equal(weight, before[name]) == is_still, name


@pytest.mark.parametrize("options", [{}, {"groups": (4, 4)}, {"algorithm": STOCK}])
def test_a_stop_while_collecting_changes_no_weight_and_the_run_carries_on(options):
    model = make_model(**options)
    before = weights(model)
    collected, updated = model.iterate(HYPER, stop=after(5))
    assert collected.stopped and updated is None
    assert 5 * 8 <= model.num_timesteps <= 6 * 8
    assert torch.equal(weights(model), before)
    resumed = make_model(**options)
    assert resumed.set_state(model.get_state())
    model.iterate(HYPER), resumed.iterate(HYPER)
    assert torch.equal(weights(model), weights(resumed))


def test_a_stop_while_optimising_applies_whole_batches_only():
    whole, cut = (make_model(ppo_minibatch_size=12) for _ in "ab")
    for model, minibatches in ((whole, 4), (cut, 7)):
        assert model.update(model.collect(HYPER), after(minibatches)).samples == 48
    assert torch.equal(weights(whole), weights(cut))


@pytest.mark.parametrize("kind", [PPO, STOCK])
def test_other_batches_take_over_with_the_weights_kept(kind):
    model = make_model(algorithm=kind)
    model.iterate(HYPER)
    model.set_batches([Cues(SPECS["discrete"], 5, limit=1)])
    kind.prepare(model)
    collected, updated = model.iterate(HYPER)
    assert len(collected.episodes) == updated.samples == 100


class Recorder(BaseCallback):
    def __init__(self, stop_at=None):
        super().__init__()
        self.events, self.steps, self.stop_at = [], [], stop_at

    def _on_rollout_start(self):
        self.events.append("start")

    def _on_rollout_end(self):
        self.events.append("end")

    def _on_step(self):
        self.events.append(self.num_timesteps)
        self.steps.append(dict(self.locals))
        self.logger.record("own/calls", self.n_calls)
        return self.n_calls != self.stop_at


def test_callbacks_are_shown_what_stock_shows_them():
    ours, stock = Recorder(stop_at=30), Recorder(stop_at=30)
    for recorder, options in ((ours, {"groups": (4, 4)}), (stock, {"algorithm": STOCK})):
        model = make_model("multi", **options)
        started(model, recorder)
        while not model.iterate(HYPER, recorder)[0].stopped:
            pass
    assert ours.events == stock.events
    assert ours.events[-1] == 30 * 8
    for name in ("actions", "action_masks", "values", "log_probs", "new_obs", "rewards", "dones"):
        assert len(ours.steps[-1][name]) == 8
        assert ours.steps[-1][name].shape == stock.steps[-1][name].shape, name
    rewards = np.array([step["rewards"][5] for step in ours.steps])
    first_end = next(at for at, step in enumerate(ours.steps) if step["dones"][5])
    episode = ours.steps[first_end]["infos"][5]["episode"]
    assert (episode["r"], episode["l"]) == (rewards[: first_end + 1].sum(), first_end + 1)


def test_sb3s_own_checkpoint_callback_saves_zips_that_load(tmp_path):
    model = make_model()
    callback = started(model, CheckpointCallback(12, str(tmp_path)))
    model.iterate(HYPER, callback), model.iterate(HYPER, callback)
    assert PackedPPO.load(tmp_path / "rl_model_192_steps.zip").num_timesteps == 192


def test_stocks_own_learn_works_on_the_model():
    model = make_model()
    before = weights(model)
    assert model.learn(96).num_timesteps == 96
    assert not torch.equal(weights(model), before)


def test_a_state_of_version_1_still_restores():
    path = Path(__file__).with_name("state_v1.safetensors")
    with safetensors.safe_open(path, "pt") as file:
        state = State(safetensors.torch.load_file(path), json.loads(file.metadata()["meta"]))
    network = build_network(SPECS["discrete"], NetworkSettings("mlp", 2, 0, 2), seed=9)
    model = make_model(groups=(2,), network=network, steps_per_update=4, max_policy_lag=1)
    assert model.set_state(state)
    assert torch.equal(network.policy.weight, state.tensors["network.policy.weight"])
    assert model.iterate(HYPER)[1].policy_lag == 1
    assert (model.num_timesteps, model.updates) == (12, 2)
