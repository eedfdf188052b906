import pytest
from gymnasium import spaces
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test

from envs.adapters.batch import PythonBatch
from envs.errors import SparringError
from envs.views.multi_agent import BatchAECEnv, BatchParallelEnv
from tests.envs.toys import Nim, Pennies

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")


class TwoCoins(Pennies):
    def action_space(self, agent):
        return spaces.MultiDiscrete([2, 3])

    def step(self, actions):
        return super().step({agent: action[0] for agent, action in actions.items()})


@pytest.mark.parametrize("build", [Nim, Pennies])
def test_both_apis_pass_pettingzoos_own_tests(build):
    api_test(BatchAECEnv(PythonBatch(build, 1)), num_cycles=30)
    seed_test(lambda: BatchAECEnv(PythonBatch(build, 1)), num_cycles=10)
    parallel_api_test(BatchParallelEnv(PythonBatch(build, 1)), num_cycles=30)
    parallel_seed_test(lambda: BatchParallelEnv(PythonBatch(build, 1)), num_cycles=10)


def test_a_multi_discrete_mask_is_a_tuple_that_sample_takes():
    env = BatchParallelEnv(PythonBatch(TwoCoins, 1))
    observation = env.reset(seed=0)[0]["player_0"]
    assert [part.tolist() for part in observation["action_mask"]] == [[1, 1], [1, 1, 1]]
    assert env.observation_space("player_0").contains(observation)
    parallel_api_test(env, num_cycles=10)


def test_turns_alternate_and_each_agent_is_told_its_result():
    env, log = BatchAECEnv(PythonBatch(lambda: Nim(3), 1)), []
    env.reset(seed=0)
    for agent in env.agent_iter():
        _, reward, terminated, _, _ = env.last()
        log.append((agent[-1], reward))
        env.step(None if terminated else 0)
    assert log == [("0", 0), ("1", 0), ("0", 0), ("0", 1), ("1", -1)]
    with pytest.raises(SparringError, match="has ended"):
        env.step(0)


def test_a_waiting_agent_needs_no_action_and_an_illegal_one_changes_nothing():
    env = BatchParallelEnv(PythonBatch(lambda: Nim(3), 1))
    env.reset(seed=0)
    env.step({"player_0": 1})
    with pytest.raises(SparringError, match="player_1 must act"):
        env.step({"player_0": 0})
    observations, *_, infos = env.step({"player_1": 1})
    assert observations["player_1"]["observation"].argmax() == 1
    assert [info["illegal_action"] for info in infos.values()] == [False, True]
    assert env.step({"player_1": 0})[1] == {"player_0": -1, "player_1": 1}
    assert env.agents == []
