import json
import pickle
import shutil
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.envs import InvalidActionEnvDiscrete, InvalidActionEnvMultiDiscrete
from stable_baselines3 import PPO

from envs.agents.exported import ExportedPolicy
from envs.agents.loading import pretrained_folder
from envs.errors import SparringError
from envs.registry import DEFAULT_ENV
from envs.sources import open_batch
from envs.views.single import SingleEnv
from evaluation import load_agent
from evaluation.arena import play
from evaluation.report import evaluate
from tests.envs.exports import export_favouring
from tests.envs.toys import Corridor, Nim, Tower, seeds_from
from tests.training.toys import drive
from training.networks.build import build_network
from training.networks.settings import NetworkSettings

CELL = np.zeros(2, np.float32)


@pytest.fixture
def run(tmp_path):
    """Checkpoint 9 plays action 0, checkpoint 10 action 1, and the best model action 2."""
    spec = open_batch(Corridor, 1).spec
    for action, folder in enumerate(["checkpoints/9", "checkpoints/10", "best"]):
        export_favouring(tmp_path / folder, spec, action)
    return tmp_path


def test_a_run_plays_its_best_model_or_else_its_newest_whole_checkpoint(run):
    assert load_agent(run)(CELL) == 2
    assert load_agent(str(run / "checkpoints/9"))(CELL) == 0
    shutil.rmtree(run / "best")
    assert load_agent(run)(CELL) == 1
    (run / "checkpoints/10/policy.onnx").write_bytes(b"cut short")
    with pytest.warns(UserWarning, match="damaged.*Using .*9 instead"):
        assert load_agent(run)(CELL) == 0
    with pytest.raises(SparringError, match="damaged"):
        load_agent(run / "checkpoints/10")


def test_a_run_loads_without_torch_and_its_zip_is_never_opened(run):
    (run / "model.zip").write_bytes(b"not to be read")
    script = (
        "import sys, evaluation; bot = evaluation.load_agent(sys.argv[1])\n"
        "print(bot([0.0, 0.0]), 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, run], text=True) == "2 False\n"


def test_a_module_that_a_model_names_is_never_imported(run):
    document = json.loads((run / "best/policy.json").read_text())
    (run / "best/policy.json").write_text(json.dumps(document | {"env_id": "this:Env-v0"}))
    with pytest.raises(SparringError, match="Unknown env id"):
        evaluate(run)
    assert "this" not in sys.modules


def test_a_bot_speaks_the_envs_own_spaces_and_follows_the_mask_in_the_observation(tmp_path):
    export_favouring(tmp_path, open_batch(Nim, 1).spec, action=1)
    bot = load_agent(tmp_path)
    assert bot({"observation": 5, "action_mask": [1, 1]}) == 2
    assert bot({"observation": 5, "action_mask": [1, 0]}) == 1
    assert bot({"observation": 5, "action_mask": [1, 1]}, [True, False]) == 1
    with pytest.raises(SparringError, match="mask is empty"):
        bot({"observation": 0, "action_mask": [0, 0]})

    batch = open_batch(Nim, 1, opponent=tmp_path)
    batch.reset(seeds=seeds_from(1, 1))
    assert batch.buffers.observations["observation"].argmax() == 5


def test_a_sampling_bot_varies_and_follows_each_games_seed(tmp_path):
    export_favouring(tmp_path, open_batch(Corridor, 1).spec, action=1, margin=1)
    bot = load_agent(tmp_path, greedy=False, seed=0)
    assert {bot(CELL, [1, 1, 0]) for _ in range(40)} == {0, 1}
    many, few = (play(bot, Corridor, games).moves.tolist() for games in (40, 5))
    assert many[:5] == few and len(set(many)) > 1


def test_a_model_for_another_env_is_refused_with_both_spaces(run):
    with pytest.raises(SparringError, match=r"float32\[2\].*Discrete\(3\).*uint8\[8\]"):
        play(run, Nim, 1)
    with pytest.raises(SparringError, match="Name the function that builds it"):
        evaluate(run)


def test_what_is_no_model_gets_one_line(tmp_path):
    (tmp_path / "model.zip").write_bytes(b"junk")
    for path, message in [
        (tmp_path / "none", "no model at"),
        (tmp_path, "holds no model"),
        (tmp_path / "model.zip", "damaged"),
        (None, "not an agent"),
    ]:
        with pytest.raises(SparringError, match=message):
            load_agent(path)


def test_a_built_in_agent_and_random_play_a_gymnasium_env():
    env = SingleEnv(Tower(1))
    oracle, random = load_agent("oracle", env=env), load_agent("random", env=env, seed=0)
    observation, _ = env.reset(seed=5)
    assert oracle(observation) == 2
    assert {random(observation) for _ in range(40)} == {0, 1, 2}
    with pytest.raises(SparringError, match="mask is empty"):
        random(observation, [0, 0, 0, 0])
    assert load_agent("random")(None, ([0, 1], [0, 0, 1])).tolist() == [1, 2]


@pytest.mark.parametrize(
    "build",
    [
        lambda: InvalidActionEnvDiscrete(5, 9, 2),
        lambda: InvalidActionEnvMultiDiscrete([3, 4], 9, 2),
    ],
)
def test_a_stock_zip_plays_as_it_does_in_sb3(build, tmp_path):
    env = build()
    model = MaskablePPO("MlpPolicy", env, seed=0, device="cpu")
    model.save(tmp_path / "model.zip")
    bot = load_agent(tmp_path / "model.zip")
    for _ in range(10):
        observation, mask = env.reset()[0], np.array(env.action_masks())
        expected, _ = model.predict(observation, deterministic=True, action_masks=mask)
        assert np.array_equal(bot(observation, mask), expected)
    assert play(bot, build, 3).moves.tolist() == [9, 9, 9]


def test_a_zip_that_takes_no_masks_is_refused(tmp_path):
    PPO("MlpPolicy", Corridor(), device="cpu").save(tmp_path / "model.zip")
    with pytest.raises(SparringError, match="no policy that takes masks"):
        load_agent(tmp_path / "model.zip")


def test_our_own_zip_takes_the_envs_own_observation(tmp_path):
    batch = open_batch(Nim, 2)
    network = build_network(batch.spec, NetworkSettings())
    model = drive([batch], network, steps_per_update=8)
    model.save(tmp_path / "model.zip")
    bot = load_agent(tmp_path / "model.zip")
    for sticks, one_hot in enumerate(np.eye(8, dtype=np.uint8)):
        expected = 1 + model.policy.predict(one_hot, deterministic=True)[0]
        assert bot({"observation": sticks, "action_mask": [1, 1]}) == expected
    assert len(play(bot, Nim, 3).outcomes.nonzero()[0]) == 3


def test_a_bot_for_one_of_our_envs_needs_the_mask_or_the_env(tmp_path):
    env = gym.make(DEFAULT_ENV)
    observation, _ = env.reset(seed=0)
    export_favouring(tmp_path, env.batch.spec, env.action_masks().argmin(), env_id=DEFAULT_ENV)
    with pytest.raises(SparringError, match=r"env\.action_masks\(\)"):
        load_agent(tmp_path)(observation)
    assert env.action_masks()[load_agent(tmp_path, env=env)(observation)]


@pytest.mark.parametrize(
    ("env_id", "opponent"),
    [
        ("orbit/Duel-v0", "search+budget=2+depth=2"),
        ("orbit/Duel-v0", "pretrained"),
        ("connect_four/Duel-v0", "search+budget=5:1,random:1"),
    ],
)
def test_an_env_pickles_with_its_opponent_and_plays_on_alike(env_id, opponent):
    env = gym.make(env_id, opponent=opponent).unwrapped
    env.reset(seed=3)
    copy, noop = pickle.loads(pickle.dumps(env)), np.zeros(env.action_space.shape, int)
    for _ in range(3):
        assert np.array_equal(env.step(noop)[0], copy.step(noop)[0])


def test_a_name_that_was_loaded_with_no_env_plays_as_the_envs_own():
    loaded, named = (
        play(agent, "tank/Duel-v0", 2).returns for agent in (load_agent("pretrained"), "pretrained")
    )
    assert loaded.tolist() == named.tolist()


def test_a_search_with_no_env_loads_its_policy_once(monkeypatch):
    loads, load = [], ExportedPolicy.load
    monkeypatch.setattr(ExportedPolicy, "load", lambda path: loads.append(path) or load(path))
    bot = load_agent(f"search+policy={pretrained_folder('connect_four/Duel-v0')}")
    assert (bot.env_id, len(loads)) == ("connect_four/Duel-v0", 1)


def test_a_zip_plays_in_a_later_layout_of_its_game(tmp_path):
    MaskablePPO("MlpPolicy", gym.make("tank/Duel-v0"), device="cpu").save(tmp_path / "model.zip")
    played = play(tmp_path / "model.zip", "tank/Duel-v1", 1, options={"rounds": 1})
    assert played.summary()["rounds"] == 1
