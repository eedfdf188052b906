"""Vector envs, wrapped games, seats with different spaces and an env's own figures, in a run."""

import os
import signal
import time
from contextlib import closing
from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorWrapper
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import evaluation
from envs.errors import SparringError
from evaluation.report import evaluate
from tests.envs.mixed import Signal
from tests.training.learner.toys import UPDATE, Pointing, learner, metrics, newest, tensors
from training import Learner
from training.imitate.collecting import collect
from training.imitate.plan import make_clone_plan
from training.shards.plan import count_shards
from training.stopping import DUPLICATE_SECONDS, Stop

SLAY = "slay/Combat-v2"


def test_a_vector_env_trains_as_it_is_and_its_figures_reach_the_logs(tmp_path):
    env = VectorWrapper(SyncVectorEnv([Pointing] * 4, autoreset_mode=AutoresetMode.NEXT_STEP))
    assert Learner(env, save_dir=tmp_path).settings.n_envs == 4
    learner(tmp_path, env, policy_lr=0.02, n_envs=6).learn(12 * UPDATE)
    rows = metrics(tmp_path)
    assert rows[-1]["eval/return"] == evaluate(tmp_path, env, 20)["mean_return"] == 1
    for row in rows:
        assert row["episode/length"] == 1 and row["episode/count"] == row["collect/decisions"]
        assert row["final_info/is_success"] == pytest.approx(row["episode/win_rate"])
    board = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert board.Scalars("info/is_success")[-1].value == pytest.approx(rows[-1]["info/is_success"])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_ctrl_c_is_for_the_run_and_not_for_the_processes_of_an_async_env():
    with Stop(), closing(gym.vector.AsyncVectorEnv([Pointing], context="fork")) as env:
        for _ in range(2):  # The run would take a second one as an order to end at once.
            os.kill(env.processes[0].pid, signal.SIGINT)
            time.sleep(2 * DUPLICATE_SECONDS)
            assert env.reset(seed=0)[0].sum() == 1


def test_a_team_with_different_spaces_learns_to_talk_and_its_export_plays_each_part(tmp_path):
    size = {"n_envs": 32, "steps_per_update": 256, "ppo_batch_size": 128, "trunk_channels": 32}
    learner(tmp_path, Signal, policy_lr=0.01, ppo_ent_coef=0.03, **size).learn(10_000)
    report = evaluate(tmp_path, Signal, 60)
    assert report["opponent"] == "self" and report["mean_return"] > 0.5  # Guessing gets a third.
    bot, words = evaluation.load_agent(tmp_path), np.eye(4, dtype=np.float32)
    assert sum(bot(words[bot(goal)], agent="listener") == goal + 1 for goal in range(3)) >= 2


def wrapped(**options):
    return gym.Wrapper(gym.make(SLAY, **options))


def test_a_wrapped_game_keeps_its_preset_and_finds_its_own_pretrained_policy(tmp_path):
    how = {"save_dir": tmp_path, "init_from": "pretrained", "env_args": {"character": "silent"}}
    ours, theirs = (Learner(env, **how).settings for env in (wrapped, SLAY))
    assert ours == replace(theirs, env=wrapped, wraps=SLAY, n_envs=256)


@pytest.mark.slow
def test_a_wrapped_game_trains_from_its_pretrained_policy(tmp_path):
    small = {"n_envs": 4, "steps_per_update": 32, "eval_games": 2, "threads": 1, "policy_lr": 1e-9}
    how = {"init_from": "pretrained", "env_args": {"character": "silent", "max_decisions": 30}}
    for name, env in (("wrapped", wrapped), ("plain", SLAY)):
        Learner(env, save_dir=tmp_path / name, **small, **how).learn(32)
    ours, theirs = (tensors(newest(tmp_path / name)) for name in ("wrapped", "plain"))
    network = [name for name in theirs if name.startswith("network.")]
    assert [len(ours[name]) for name in network] == [len(theirs[name]) for name in network]
    assert metrics(tmp_path / "wrapped")[-1]["eval/score"] > 0


@pytest.mark.slow
def test_a_wrapped_run_with_the_general_network_resumes_and_plays(tmp_path):
    build = lambda: gym.Wrapper(gym.make("civ/Duel-v0", max_decisions=10))  # noqa: E731
    small = {"save_dir": tmp_path, "n_envs": 2, "steps_per_update": 8, "eval_games": 1}
    Learner(build, wraps=None, trunk_channels=8, threads=1, **small).learn(8)
    resumed = Learner(build, save_dir=tmp_path, threads=1).learn(16)
    assert (resumed.steps, resumed.settings.preset) == (16, None)
    assert evaluate(tmp_path, build, 1)["episodes"] == 1
    assert Learner(build, save_dir=tmp_path / "next", init_from=tmp_path).settings.wraps is None


def test_a_vector_env_under_wrappers_gives_demonstrations_and_its_clone_keeps_its_game(tmp_path):
    def build(num_envs=2):
        return VectorWrapper(gym.make_vec("connect_four/Duel-v0", num_envs))

    assert collect(env=build, agent="random", games=12, to=tmp_path / "shown")["games"] == 12
    plan = make_clone_plan(
        None, {"env": build, "demos": [tmp_path / "shown"], "save_dir": tmp_path / "clone"}
    )
    assert plan.manifest.run["wraps"] == "connect_four/Duel-v0"


def test_a_game_that_is_not_inside_is_refused(tmp_path):
    with pytest.raises(SparringError, match="not that env with its spaces unchanged"):
        Learner(Pointing, wraps=SLAY, save_dir=tmp_path)


def test_a_wrapper_that_changes_what_observations_mean_is_told_how_to_drop_the_network(tmp_path):
    def build():
        return gym.wrappers.TransformObservation(gym.make(SLAY), lambda o: 0 * o + 255, None)

    with pytest.raises(SparringError, match=r"cannot read what the env shows.* --wraps none"):
        Learner(build, save_dir=tmp_path, n_envs=2, steps_per_update=2, threads=1).learn(2)


def test_a_reward_function_has_the_cores_unless_it_keeps_something(tmp_path):
    kept = []

    def paying(terms, before, after, keep=None):
        return keep(terms) if keep else terms["default"]

    def shards(reward):
        given = {"save_dir": tmp_path, "threads": 2, "env_args": {"reward": reward}}
        return count_shards(Learner(SLAY, **given).settings, "cpu")

    assert (shards(paying), shards(partial(paying, keep=kept.append))) == (2, 1)
