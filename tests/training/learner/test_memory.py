"""Runs with memory, frames, scaled observations or continuous actions, and their bots."""

import zipfile
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO

import evaluation
from envs.agents.exported import ExportedPolicy
from envs.errors import SparringError
from evaluation.report import evaluate
from tests.envs.mixed import Echo, Signal
from tests.training.learner.toys import SMALL, UPDATE, learner, newest, tensors
from tests.training.remembering import Archer, Cue, Relay
from training import Learner, make_vec_env
from training.export.shipping import export
from training.imitate.cloning import clone
from training.imitate.collecting import collect
from training.networks.memory import FOLLOWS, MEMORY, as_sequences
from training.ppo.interface import TrainingError
from training.settings.schedules import value_at
from training.settings.schema import Settings
from training.trainer import START, Trainer

QUICK = {"memory_hidden": 16, "policy_lr": 0.01, "critic_lr": 0.01, "verbose": 0}
CUE = partial(Cue, 3)


@pytest.fixture(scope="module")
def cue_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cue")
    sizes = {"steps_per_update": 256, "ppo_batch_size": 128}
    learner(folder, CUE, memory="lstm", **QUICK, **sizes).learn(5120)
    return folder


def cue_wins(bot, episodes=20):
    env, wins = CUE(), 0
    for seed in range(episodes):
        seen, is_over = env.reset(seed=seed)[0], False
        bot.reset()
        while not is_over:
            seen, reward, is_over, *_ = env.step(bot(seen, env.action_masks()))
        wins += reward
    return wins / episodes


def test_a_cue_that_comes_with_a_forced_move_is_remembered(cue_run, tmp_path):
    assert export(cue_run, tmp_path, env=CUE, check_states=20)["wrong_memory"] == 0
    assert cue_wins(Learner.load_policy(tmp_path, greedy=True)) == 1
    assert evaluate(tmp_path, CUE, 40)["mean_return"] == 1


def test_a_bot_keeps_a_memory_for_each_game_of_a_batch_and_each_agent(cue_run):
    bot, cues = Learner.load_policy(cue_run, greedy=True), np.eye(5, dtype=np.float32)
    wait, doors = cues[4] == 1, cues[4] == 0

    def chosen(first, **named):
        for seen in (first, 0 * first, 0 * first):
            bot(seen, np.broadcast_to(wait, first.shape), **named)
        return bot(0 * first + cues[4], np.broadcast_to(doors, first.shape), **named)

    assert chosen(cues[:4]).tolist() == [0, 1, 2, 3]
    bot.reset(np.array([True, True, True, True]))
    assert chosen(cues[[3, 0, 1, 2]]).tolist() == [3, 0, 1, 2]
    bot.reset()
    as_called = tuple(np.arange(5) == door for door in (1, 2, 3, 4, 0))
    assert bot(cues, as_called).tolist() == [1, 2, 3, 4, 0]
    bot.reset()
    chosen(cues[:4])
    for other in (cues[:2], cues[0]):
        with pytest.raises(SparringError, match=r"a batch of 4, and got a batch of \d. .* reset"):
            bot(other, np.broadcast_to(wait, other.shape))
    with pytest.raises(SparringError, match="is playing 4 games"):
        bot.reset([True])
    with pytest.raises(SparringError, match="do not all have 4 rows"):
        bot(cues[:4], wait)
    assert [chosen(cues[door], agent=door) for door in (1, 2)] == [1, 2]
    bot.reset()
    assert chosen(cues[3]) == 3


def test_a_bot_that_tells_seats_by_their_shapes_keeps_their_memories_apart(tmp_path):
    learner(tmp_path, partial(Signal, True), memory="gru", **QUICK).learn(UPDATE)
    bot, word = Learner.load_policy(tmp_path, greedy=True), np.float32([0, 1, 0, 0])
    alone = bot(word)
    bot.reset()
    bot(2)
    assert bot(word) == alone != bot(word)


def test_what_cannot_carry_a_memory_refuses_it_by_name(cue_run, tmp_path):
    with pytest.raises(SparringError, match=r"takes a memory of shape \(1, 32\)"):
        ExportedPolicy.load(newest(cue_run)).act(
            {"observation": np.zeros((1, 5))}, np.ones((1, 1), np.uint8), greedy=True
        )
    with pytest.raises(SparringError, match="The search cannot carry a policy's memory"):
        evaluation.load_agent(f"search+policy={cue_run}")
    for asked, who in (({"algorithm": "alphazero"}, "AlphaZero"), ({"stock": True}, "Stock")):
        with pytest.raises(SparringError, match=f"{who}.* leave out frame_stack"):
            learner(tmp_path, "connect_four/Duel-v0", frame_stack=2, **asked)
        with pytest.raises(SparringError, match=f"{who}.* no continuous actions"):
            learner(tmp_path, Archer, **asked)


@pytest.mark.parametrize(
    ("env", "asked"),
    [
        (Relay, {"opponent": "self", "memory": "gru", "frame_stack": 2}),
        (partial(Signal, True), {"opponent": "self", "memory": "lstm"}),
        (
            "connect_four/Duel-v0",
            {"opponent": "self", "memory": "lstm", "env_args": {"max_decisions": 9}},
        ),
    ],
)
def test_an_update_replays_each_seats_episode_as_it_was_played(env, asked):
    """With weights that hold still, a pass over the sequences gives the actors' own chances."""
    still = {"policy_lr": 0, "critic_lr": 0, "normalize_observations": False}
    with Trainer(Settings(env, **SMALL, **asked, **still)) as trainer:
        network, random = trainer.model.network, torch.Generator().manual_seed(3)
        for parameter in network.parameters():
            parameter.data += 0.3 * torch.randn(parameter.shape, generator=random)
        for _ in range(3):
            samples = (found := trainer.iterate())[0].experience.samples
            seen, follows = samples.observations, samples.observations[FOLLOWS]
            after = trainer.model.learner.evaluate(
                seen | {FOLLOWS: as_sequences(follows, 1)}, samples.masks
            )[0].memory
            torch.testing.assert_close(seen[MEMORY][follows], after.roll(1, 0)[follows])
            assert found[1].approx_kl < 1e-8
            assert follows.any() and not seen[MEMORY].any(1).all()


@pytest.mark.slow
def test_self_play_learns_a_cue_that_each_seat_alone_has_seen(tmp_path):
    sizes = {"steps_per_update": 256, "ppo_batch_size": 128, "ppo_kl_coef": 0}
    learner(tmp_path, Relay, memory="gru", opponent="self", **QUICK, **sizes).learn(4096)
    bot, env = Learner.load_policy(newest(tmp_path), greedy=True), Relay()
    for seed in range(10):
        seen = env.reset(seed=seed)[0]
        bot.reset()
        while env.agents:
            seen, rewards, *_ = env.step({name: bot(seen[name], agent=name) for name in seen})
        assert list(rewards.values()) == [1, 1]


@pytest.mark.parametrize(
    ("env", "asked"),
    [
        ("connect_four/Duel-v0", {"memory": "lstm", "opponent": "self", "snapshot_share": 0.5}),
        ("tank/Duel-v0", {"normalize_observations": True, "frame_stack": 2, "threads": 2}),
        ("tank/Duel-v0", {"memory": "gru", "max_policy_lag": 1}),
    ],
)
def test_a_resumed_run_has_the_bits_of_an_unbroken_one(env, asked, tmp_path):
    steady = {"ppo_ent_coef": 0.01, "ppo_barrier_coef": 0, "ppo_kl_coef": 0, "eval_games": 1}
    short = {"env_args": {"max_decisions": 20}, "checkpoint_every": 2 * UPDATE}
    run = partial(learner, tmp_path, env, **QUICK, **steady, **short, **asked)
    run().learn(4 * UPDATE)
    unbroken = tensors(newest(tmp_path))
    run(rollback=2 * UPDATE).learn()
    assert tensors(newest(tmp_path)) == unbroken
    assert "batch.0.memory" in unbroken


def test_memory_can_be_added_to_a_trained_policy(tmp_path):
    learner(tmp_path / "a", "CartPole-v1", **QUICK).learn(4 * UPDATE)
    export(tmp_path / "a", tmp_path / "export", check_states=0)
    given = {"observation": np.float32([[0.1, 1, -0.1, 2]])}, np.full((1, 1), 3, np.uint8)
    before = ExportedPolicy.load(tmp_path / "export").step(*given)
    for start in ("a", "export"):
        asked = {"memory": "lstm", "init_from": tmp_path / start, "policy_lr": 0, "critic_lr": 0}
        learner(run := tmp_path / f"from-{start}", "CartPole-v1", **asked).learn(UPDATE)
        after = ExportedPolicy.load(newest(run)).step(*given, np.ones((1, 128)))
        np.testing.assert_allclose(after.scores, before.scores, atol=1e-5)


def test_a_masked_choice_and_a_continuous_one_are_learnt_together(tmp_path):
    sizes = {"steps_per_update": 256, "ppo_batch_size": 128, "ppo_epochs": 4}
    learner(run := tmp_path / "run", Archer, **QUICK, **sizes).learn(4096)
    check = export(run, tmp_path / "export", env=Archer, check_states=50)
    assert (check["reference"], check["wrong_reals"], check["passed"]) == ("network", 0, True)
    # Random play earns about 0.2. The env asserts that every action is legal and within bounds.
    assert evaluate(run / "model.zip", Archer, 200)["mean_return"] > 0.45
    assert "data" not in zipfile.ZipFile(run / "model.zip").namelist()
    learner(run, Archer, **QUICK, **sizes).learn(4097)
    assert not (run / "set_aside").exists()
    warm = Learner(Archer, save_dir=tmp_path / "on", init_from=run, normalize_observations=True)
    assert value_at(warm.settings.policy_lr, START) == 3e-4
    bot, mask = Learner.load_policy(run, seed=0), {"bow": [0, 1, 1], "power": None}
    shots = [bot(np.float32([10, 1, 0, 0]), mask) for _ in range(100)]
    assert all(map(Archer.action_space.contains, shots)) and all(each["bow"] for each in shots)
    assert 0 < sum(each["power"][0] == 20 for each in shots) < 100
    with pytest.raises(SparringError, match="not finite"):
        bot(np.float32([np.nan, 1, 0, 0]), mask)
    with pytest.raises(SparringError, match="mask"):
        bot(np.zeros(4, np.float32), mask | {"power": [1]})


@pytest.mark.parametrize(
    ("space", "asked", "stock"),
    [
        (spaces.Box(1, 3, (2, 2)), {}, PPO),
        (spaces.MultiBinary(3), {"normalize_observations": True}, PPO),
        (spaces.Discrete(3), {"memory": "lstm"}, RecurrentPPO),
        (spaces.Box(-2, 0, (1,)), {"memory": "gru", "frame_stack": 2}, RecurrentPPO),
    ],
)
def test_stock_sb3_plays_the_zip_as_the_export_does_and_trains_it(space, asked, stock, tmp_path):
    learner(tmp_path, partial(Echo, space), **QUICK, **asked).learn(2 * UPDATE)
    model = stock.load(tmp_path / "model.zip", env := Echo(space))
    bot, state = Learner.load_policy(newest(tmp_path), greedy=True), None
    seen = env.reset()[0]
    for _ in range(4):
        action, state = model.predict(seen, state, deterministic=True)
        np.testing.assert_allclose(action, bot(seen), atol=1e-5)
        seen = env.step(action)[0]
    before = torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()
    model.learn(1)
    assert not torch.equal(torch.nn.utils.parameters_to_vector(model.policy.parameters()), before)


@pytest.mark.parametrize(
    ("part", "asked"),
    [(spaces.Box(2, 3, (2,)), {}), (spaces.Discrete(2, start=4), {"stock": True})],
)
def test_stock_sb3_trains_on_a_dict_of_one_kind_of_action(part, asked, tmp_path):
    learner(tmp_path, env := partial(Echo, spaces.Dict(a=part, b=part)), **asked).learn(UPDATE)
    assert PPO.load(tmp_path / "model.zip", make_vec_env(env, 2)).learn(1).num_timesteps > 0


def test_the_guess_for_a_last_observation_that_is_unlike_any_other_does_not_run_away():
    def build():
        return gym.wrappers.TimeLimit(Echo(spaces.Box(0, 1, (1,))), 1)

    still = {"policy_lr": 0, "critic_lr": 0, "normalize_observations": False}
    with Trainer(Settings(build, **SMALL, **still)) as trainer:
        for parameter in trainer.model.network.inner.parameters():
            parameter.data.fill_(0.5 if parameter.dim() > 1 else 0)
        # The critic says 0 for every decision, and more for what follows. A step pays up to 1.
        for _ in range(10):
            trainer.iterate()
        assert 0 < trainer.model.policy.scale.mean < 10


def test_a_continuous_action_that_is_no_number_stops_the_run_by_name():
    with Trainer(Settings("Pendulum-v1", **SMALL)) as trainer:
        trainer.model.network.inner.policy.bias.data.fill_(torch.nan)
        with pytest.raises(TrainingError, match="scores for slot 0 are not finite"):
            trainer.iterate()


def test_continuous_actions_have_defaults_of_their_own_under_the_users(tmp_path):
    swinging = Learner(lambda: gym.make("Pendulum-v1"), save_dir=tmp_path, gae_gamma=0.99).settings
    assert (swinging.ppo_ent_coef, swinging.gae_gamma) == (0, 0.99)
    assert Learner("CartPole-v1", save_dir=tmp_path).settings.ppo_ent_coef == 0.01


def test_a_clone_remembers_as_its_teacher_does(cue_run, tmp_path):
    collect(env=CUE, agent=str(cue_run), to=tmp_path / "demos", games=200, forced=True)
    asked = {"env": CUE, "demos": tmp_path / "demos", "memory": "gru", "frame_stack": 2}
    # Runs of 3 cut most episodes, so the memory has to pass from batch to batch.
    asked |= {"trunk_channels": 16, "memory_length": 3, "batch_size": 48, "lr": 0.02}
    assert clone(save_dir=tmp_path / "a", epochs=6, held_out=0.2, **asked)["accuracy"] == 1
    assert cue_wins(Learner.load_policy(tmp_path / "a", greedy=True)) == 1
    for epochs in (0.4, 6):
        clone(save_dir=tmp_path / "b", epochs=epochs, held_out=0.2, **asked)
    assert tensors(tmp_path / "b/latest") == tensors(tmp_path / "a/latest")

    collect(env=CUE, agent="random", to=tmp_path / "choices", games=4)
    with pytest.raises(SparringError, match=r"leaves out forced moves.* --forced"):
        clone(save_dir=tmp_path / "c", **asked | {"demos": tmp_path / "choices"})


def test_a_clone_with_memory_takes_any_demonstrations_of_an_env_with_no_forced_moves(tmp_path):
    collect(env="CartPole-v1", agent="random", to=tmp_path / "demos", games=4)
    assert clone(demos=tmp_path / "demos", save_dir=tmp_path / "a", memory="lstm")["finished"]


@pytest.mark.slow
def test_a_clone_learns_continuous_actions(tmp_path):
    def archer(seen, mask):
        return {"bow": int(np.argmax(seen[1:] * mask["bow"])), "power": 10 + seen[:1]}

    collect(env=Archer, agent=archer, to=tmp_path / "demos", games=500)
    asked = {"trunk_channels": 16, "batch_size": 32, "epochs": 8, "held_out": 0.2}
    figures = clone(env=Archer, demos=tmp_path / "demos", save_dir=tmp_path / "clone", **asked)
    # Guessing the middle would miss by 2.9.
    assert figures["accuracy"] > 0.75 and figures["continuous_rmse"] < 1.2
    bot = Learner.load_policy(tmp_path / "clone", seed=0)
    assert 0.4 < np.std([bot(np.float32([5, 1, 0, 0]))["power"] for _ in range(200)]) < 1.5
