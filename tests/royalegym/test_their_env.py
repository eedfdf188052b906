"""RoyaleGym's own env in our Learner, as RoyaleLearn's users write it. See .ci/royalegym."""

import inspect
import os
import signal

import numpy as np
import pytest

from envs.agents.bots import ScriptBot
from envs.sources import open_batch
from evaluation.arena import play_games
from training import Learner
from training.settings.schema import NAMES

royalegym = pytest.importorskip("royalegym", reason="needs the royalegym extra and Python 3.12")

SMALL = {"n_envs": 2, "steps_per_update": 32, "ppo_epochs": 1, "eval_games": 2, "threads": 1}


def build_env():
    return royalegym.make_env(truncation_cond=royalegym.StepLimitCondition(40))


def closure():
    deck = list(royalegym.STARTER_DECK)

    def build():
        return royalegym.ClashParallelEnv(
            royalegym.RustEngine(),
            state_mutator=royalegym.DefaultStateMutator(decks=[deck, deck]),
            action_parser=royalegym.TileActionParser(ability_buttons=True),
            truncation_cond=royalegym.StepLimitCondition(40),
        )

    return build


class Watched:
    """RoyaleGym turns an illegal move into a wait, so a battle that ends proves nothing alone."""

    def __init__(self, bot):
        self.bot, self.plays = bot, 0

    def __call__(self, observation):
        action = self.bot(observation)
        assert observation["action_mask"][action]
        self.plays += action != 0
        return action


@pytest.mark.parametrize(
    ("build", "settings"),
    [
        (build_env, {"opponent": "noop"}),
        (lambda: build_env(), {"opponent": "self", "workers": 2}),
        (closure(), {"opponent": royalegym.PatientOpponent(), "preset": "royalelearn"}),
    ],
    ids=["function", "lambda", "closure"],
)
def test_it_trains_and_the_bot_plays_in_their_play_battle(tmp_path, build, settings):
    learner = Learner(build, save_dir=tmp_path / "run", **SMALL, **settings)
    learner.learn(total_steps=64)
    bot = Watched(Learner.load_policy(learner.save(tmp_path / "bot"), seed=0))
    battle = royalegym.play_battle(build(), blue="patient", red=bot, save_to=tmp_path / "battle")
    assert learner.steps == 64 and bot.plays and battle.path.exists()


def test_ctrl_c_saves_and_the_run_carries_on_into_self_play(tmp_path):
    log = tmp_path / "metrics.jsonl"

    class Interrupting:
        def act(self, observation, mask, rng):
            if log.exists() and log.stat().st_size and not learner.stopped:
                os.kill(os.getpid(), signal.SIGINT)
            return 0

    learner = Learner(build_env, save_dir=tmp_path, opponent=Interrupting(), **SMALL)
    learner.learn(total_steps=10**6)
    assert learner.stopped and learner.steps >= 32

    again = Learner(build_env, save_dir=tmp_path, opponent="self")
    assert again.steps == learner.steps
    assert again.learn(total_steps=learner.steps + 32).steps == learner.steps + 32


def test_our_outcome_is_their_winner_whatever_the_last_reward_was():
    built, rewards = [], []

    def build():
        built.append(royalegym.make_env())
        return built[-1]

    with open_batch(build, 1, opponent=royalegym.DefendOpponent()) as batch:
        pushing = royalegym.PushOpponent()
        for seed in range(4):
            (outcome,) = play_games(batch, ScriptBot(pushing), np.array([seed], np.uint64)).outcomes
            winner = built[0].battle_state.winner
            assert outcome == {seed % 2: 1, royalegym.Winner.DRAW: 0}.get(winner, -1)
            rewards.append(batch.buffers.rewards[0, 0])
    assert min(map(abs, rewards)) < 1e-9


def test_every_keyword_of_their_learner_is_one_of_ours(tmp_path):
    theirs = inspect.signature(pytest.importorskip("royalelearn").Learner).parameters
    public = {name: each.default for name, each in theirs.items() if not name.startswith("_")}
    assert set(public) <= set(NAMES)
    public |= {"build_env": build_env, "save_dir": tmp_path}
    assert Learner(**public).settings.n_envs == public["n_envs"]


def test_the_preset_is_their_defaults(tmp_path):
    their_learner = pytest.importorskip("royalelearn").Learner
    config = their_learner(royalegym.make_env, device="cpu", save_dir=tmp_path).config
    ours = Learner(build_env, save_dir=tmp_path, preset="royalelearn").settings
    net, ppo, advantage = config.net, config.ppo, config.advantage
    theirs = {
        "n_envs": config.rollout.games_per_worker,
        "trunk_channels": net.channels,
        "trunk_blocks": net.blocks,
        "critic_hidden": net.value_hidden,
        "steps_per_update": ppo.timesteps_per_iteration,
        "ppo_batch_size": ppo.batch_size,
        "ppo_minibatch_size": ppo.minibatch_size,
        "ppo_epochs": ppo.n_epochs,
        "policy_lr": ppo.lr_actor,
        "critic_lr": ppo.lr_critic,
        "ppo_clip_range": ppo.clip_range,
        "gae_lambda": advantage.gae_lambda,
        "standardize_returns": advantage.standardize_rewards,
    }
    assert {name: getattr(ours, name) for name in theirs} == theirs
    for own, their in ((ours.ppo_ent_coef, ppo.ent_coef), (ours.gae_gamma, advantage.gamma)):
        assert own.axis == "steps"
        assert own.points == ((0, their.start), (their.over_env_steps, their.end))
