from importlib.util import find_spec

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector

from envs.errors import SparringError
from envs.seeds import RANGE_BITS
from envs.views.single import SingleEnv
from envs.views.vector import BatchVectorEnv
from tests.envs.toys import Nim, SlowTower, Tower

TANK = "tank/Duel-v0"


@pytest.mark.filterwarnings("ignore:.*Not able to test alternative render modes")
def test_the_env_passes_gymnasiums_checker():
    check_env(SingleEnv(Tower(1), render_mode="ansi"))
    check_env(SingleEnv(Nim))


@pytest.mark.parametrize("tower", [Tower, SlowTower])
def test_a_plain_reset_carries_on_and_a_seeded_one_starts_afresh(tower):
    env = SingleEnv(tower(1))
    first, _ = env.reset(seed=4)
    env.step(1)
    *_, terminated, _, info = env.step(1)
    assert first.tolist() == [0, 0, 1] and terminated
    assert info.pop("action_mask").tolist() == [1, 0, 0, 0]
    assert info == {
        "floor": 1,
        "guard": "Orc",
        "reward_terms": {"moves": 1},
        "outcome": 1,
        "game_over": False,
        "failure": "",
        "illegal_action": False,
    }
    assert env.reset()[1]["floor"] == 1 and env.render() == "floor 1"
    assert env.reset(seed=4)[1]["floor"] == 0
    assert env.reset(seed=4, options={"floor": 2})[1]["guard"] == "Imp"


def test_a_first_unseeded_reset_is_a_random_training_game():
    envs = [SingleEnv(Tower(1)) for _ in range(8)]
    for env in envs:
        env.reset()
    seeds = {int(env.batch.seeds[0]) for env in envs}
    assert len(seeds) == 8 and max(seeds) >> RANGE_BITS == 0


def test_an_illegal_action_changes_nothing_but_counts_towards_the_cap():
    env = SingleEnv(Tower(1))
    env.reset(seed=0)
    before = env.step(0)[0]
    for last in (False, False, False, True):
        observation, reward, terminated, truncated, info = env.step(3)
        assert observation.tolist() == before.tolist() and info["illegal_action"]
        assert (reward, info["reward_terms"]["moves"], terminated, truncated) == (0, 0, False, last)
    with pytest.raises(SparringError, match="has ended"):
        env.step(0)
    assert not env.reset()[1]["illegal_action"]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (3, "Action 3 is illegal"),
        (4, r"Action 4 is outside Discrete\(4\)"),
        (-1, "outside"),
        (65536, "outside"),
        (1.5, "whole numbers, not 1.5"),
        (None, "whole numbers, not None"),
        ([1, 2], "shape"),
    ],
)
def test_a_bad_action_gets_one_line(action, message):
    env = SingleEnv(Tower(1), strict=True)
    with pytest.raises(SparringError, match="Call reset before step"):
        env.step(0)
    env.reset(seed=0)
    with pytest.raises(SparringError, match=message):
        env.step(action)


def test_a_reset_in_the_same_step_keeps_the_final_observation():
    venv = BatchVectorEnv(Tower(3), autoreset_mode="SameStep")
    assert venv.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
    first, _ = venv.reset(seed=3)
    venv.step([0, 0, 0])
    observations, rewards, terminated, truncated, info = venv.step([0, 0, 2])
    assert first[:, 2].tolist() == [0, 1, 2] and venv.observation_space.contains(observations)
    assert terminated.all() and not truncated.any() and rewards.tolist() == [1, 1, 1]
    assert observations[:, 1].tolist() == [0, 0, 0]
    assert [final[1] for final in info["final_obs"]] == [2, 2, 2]
    assert info["final_info"]["outcome"].tolist() == [1, -1, 1]
    assert info["final_info"]["guard"].tolist() == ["Orc", "Rat", "Orc"]
    assert venv.action_masks().tolist() == [[True, True, True, False]] * 3


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vector_env_plays_as_gymnasiums_own_does(mode):
    theirs = gym.make_vec(TANK, 3, "sync", {"autoreset_mode": mode}, max_decisions=4)
    ours = gym.make_vec(TANK, 3, autoreset_mode=mode, max_decisions=4)
    for venv in (ours, theirs):
        venv.reset(seed=7)
        venv.step(np.zeros((3, 3), int))
        venv.reset(options={"reset_mask": np.array([True, False, False])})
    endings = 0
    for _ in range(12):
        (*found, info), (*expected, their_info) = (v.step([[1, 0, 0]] * 3) for v in (ours, theirs))
        assert all(map(np.array_equal, found, expected))
        for key in ("action_mask", "turns", "_final_obs"):
            assert np.array_equal(info.get(key), their_info.get(key))
        np.testing.assert_equal([*info.get("final_obs", ())], [*their_info.get("final_obs", ())])
        assert np.array_equal(ours.call("action_masks"), theirs.call("action_masks"))
        endings += (ended := found[2] | found[3]).sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            with pytest.raises(SparringError, match="has ended"):
                ours.step([[1, 0, 0]] * 3)
            for venv in (ours, theirs):
                venv.reset(options={"reset_mask": ended})
    assert endings > 5 and ours.get_attr("action_space") == theirs.get_attr("action_space")


@pytest.mark.parametrize(
    "wrap",
    [
        vector.NormalizeObservation,
        vector.FlattenObservation,
        vector.NormalizeReward,
        vector.RecordEpisodeStatistics,
        lambda venv: vector.ClipReward(venv, -1, 1),
        lambda venv: vector.DtypeObservation(venv, np.float32),
        lambda venv: vector.RescaleObservation(vector.DtypeObservation(venv, np.float32), -1, 1),
        lambda venv: vector.ReshapeObservation(venv, (1, *venv.single_observation_space.shape)),
        lambda venv: vector.TransformObservation(venv, np.abs),
        lambda venv: vector.TransformAction(venv, np.array),
        lambda venv: vector.TransformReward(venv, np.sign),
    ],
)
def test_the_mask_in_info_plays_through_gymnasiums_vector_wrappers(wrap):
    venv, endings = wrap(gym.make_vec("slay/Combat-v2", 2)), 0
    info = venv.reset(seed=0)[1]
    venv.action_space.seed(0)
    for _ in range(60):
        assert info["action_mask"].any(axis=1).all()
        *_, terminated, _, info = venv.step(venv.action_space.sample(tuple(info["action_mask"])))
        endings += terminated.sum()
    assert endings


def test_gymnasiums_vector_wrappers_read_our_info():
    venv = vector.DictInfoToList(vector.RecordEpisodeStatistics(BatchVectorEnv(Tower(2))))
    venv.reset(seed=0)
    venv.step([0, 0])
    infos = venv.step([0, 0])[-1]
    assert [info["episode"]["r"] for info in infos] == [2, 2]
    assert infos[1]["reward_terms"] == {"moves": 1} and infos[1]["outcome"] == -1


needs_array_api = pytest.mark.skipif(
    not find_spec("array_api_compat") or np.lib.NumpyVersion(np.__version__) < "2.1.0",
    reason="Gymnasium's wrapper needs array-api-compat and NumPy 2.1",
)


@needs_array_api
def test_numpy_to_torch_converts_a_single_envs_numbers_and_keeps_its_text():
    env = gym.wrappers.NumpyToTorch(gym.make("slay/Combat-v2", fight={"encounter": "Cultist"}))
    info = env.step(env.reset(seed=0)[1]["action_mask"].argmax())[-1]
    assert (info["encounter"], info["failure"]) == ("Cultist", "")
    assert type(info["action_mask"]).__name__ == "Tensor" and not info["illegal_action"]


@needs_array_api
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_numpy_to_torch_converts_a_vector_envs_numbers_and_keeps_its_text(mode):
    options = {"fight": {"encounter": "Cultist"}, "max_decisions": 1, "autoreset_mode": mode}
    venv = vector.NumpyToTorch(gym.make_vec("slay/Combat-v2", 2, **options))
    *_, truncated, info = venv.step(venv.reset(seed=0)[1]["action_mask"].argmax(1))
    assert truncated.all() and info["encounter"].tolist() == ["Cultist"] * 2
    assert info["failure"].tolist() == ["", ""]
    converted = info["final_obs"][0] if mode == "SameStep" else info["action_mask"]
    assert type(converted).__name__ == "Tensor"


def test_an_unknown_mode_or_attribute_gets_the_choices():
    with pytest.raises(SparringError, match="Did you mean 'SameStep'"):
        BatchVectorEnv(Tower(2), autoreset_mode="same_step")
    with pytest.raises(AttributeError, match=r"no colour\. They have action_masks"):
        BatchVectorEnv(Tower(2)).get_attr("colour")


def test_a_reset_mask_resets_only_those_envs():
    venv = BatchVectorEnv(Tower(2))
    venv.reset(seed=0)
    venv.step([0, 0])
    observations, _ = venv.reset(seed=0, options={"reset_mask": np.array([False, True])})
    assert observations[:, 1].tolist() == [1, 0]


@pytest.mark.parametrize("seed", [-1, 1.5, "7", 2**64])
def test_a_bad_seed_gets_one_line(seed):
    with pytest.raises(SparringError, match="seed is"):
        SingleEnv(Tower(1)).reset(seed=seed)
