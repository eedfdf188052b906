import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import training
from tests.envs.toys import Corridor, Tower


def test_an_episode_ends_with_what_sb3_reads():
    env = training.make_vec_env(Corridor, num_envs=2, seed=0, max_decisions=4)
    first = env.reset()
    for actions in ([2, 0], [1, 0], [1, 1], [2, 0]):
        observations, _, dones, infos = env.step(np.array(actions))
    assert dones.all() and first[:, 0].tolist() == observations[:, 0].tolist() == [0, 0]
    assert [info["TimeLimit.truncated"] for info in infos] == [False, True]
    assert [info["terminal_observation"][0] for info in infos] == [6, 1]
    assert [(info["episode"]["r"], info["episode"]["l"]) for info in infos] == [(6, 4), (1, 4)]


def test_sb3s_seed_and_options_reach_the_batch():
    env = training.make_vec_env(Tower(3))
    env.seed(4)
    env.set_options({"floor": 1})
    assert env.reset().tolist() == [[1, 0, 2], [1, 0, 0], [1, 0, 1]]


def test_stock_maskable_ppo_trains_and_is_evaluated_through_a_wrapper():
    env = VecNormalize(training.make_vec_env(Corridor, num_envs=4))
    model = MaskablePPO("MlpPolicy", env, n_steps=32, n_epochs=1, seed=0, device="cpu").learn(256)
    assert {episode["r"] for episode in model.ep_info_buffer} == {6}
    assert evaluate_policy(model, env, n_eval_episodes=4, deterministic=False) == (6, 0)


@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_sb3s_own_make_vec_env_takes_our_id():
    env = make_vec_env("slay/Combat-v2", n_envs=2, seed=0)
    env.reset()
    assert get_action_masks(env).shape == (2, 1169)
