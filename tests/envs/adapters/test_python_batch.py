import gymnasium as gym
import numpy as np
import pytest
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import parallel_to_aec

from envs.adapters.batch import PythonBatch, narrow_seed
from envs.errors import SparringError
from envs.seeds import SeedRange, draw_seeds
from envs.sources import open_batch
from envs.spec import unpack_masks
from tests.envs.toys import Corridor, Nim, Pennies, everywhere, seeds_from


def started(source, slots=2, **keywords):
    batch = open_batch(source, slots, **keywords)
    batch.reset(seeds=seeds_from(0, slots))
    return batch


def cells(batch):
    return batch.buffers.observations["observation"][:, 0, 0].tolist()


@pytest.mark.parametrize(
    ("masks", "expected"),
    [("method", [0, 1, 0]), ("observation", [0, 1, 0]), ("info", [0, 1, 0]), (None, [1, 1, 1])],
)
def test_masks_come_from_wherever_the_env_keeps_them(masks, expected):
    batch = started(lambda: gym.wrappers.TimeLimit(Corridor(masks), 9))
    batch.step(everywhere(batch, 2))
    assert unpack_masks(batch.buffers.masks[0, 0], 3).tolist() == expected


def test_only_the_chosen_slots_move_though_the_envs_share_an_array():
    shared = np.zeros(2, np.float32)

    def build():
        env = Corridor()
        env.seen = shared
        return env

    batch = started(build, 3)
    batch.step(np.array([1, 1, 2]), np.array([True, False, True]))
    assert cells(batch) == [1, 0, 2]
    assert batch.buffers.rewards[:, 0].tolist() == [1, 0, 2]


def test_an_illegal_action_raises_before_any_slot_moves():
    batch = started(Corridor)
    batch.step(np.array([1, 2]))
    with pytest.raises(SparringError, match="Action 2 is illegal in slot 1"):
        batch.step(np.array([2, 2]))
    batch.step(np.array([0, 1]))
    assert cells(batch) == [1, 3]


def test_the_cap_truncates_and_the_slot_then_needs_a_reset():
    batch = open_batch(Corridor, 1, options={"max_decisions": 2})
    with pytest.raises(SparringError, match="has not been reset"):
        batch.step(everywhere(batch, 0))
    batch.reset()
    for truncated in (False, True):
        batch.step(everywhere(batch, 1))
        assert batch.buffers.truncated[0] == batch.buffers.game_over[0] == truncated
    assert unpack_masks(batch.buffers.masks[0, 0], 3).tolist() == [0, 1, 0]
    with pytest.raises(SparringError, match="has ended"):
        batch.step(everywhere(batch, 1))


def nan_reward(env, result):
    result[1] = float("nan")


def nan_observation(env, result):
    result[0][1] = np.inf


def empty_mask(env, result):
    result[4]["action_mask"][:] = 0


def additive_mask(env, result):
    result[4]["action_mask"] = [0, -np.inf, 0]


def crash(env, result):
    raise KeyError("door")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (nan_reward, "The reward holds a NaN"),
        (nan_observation, "The observation holds a NaN"),
        (empty_mask, "The action mask is empty"),
        (additive_mask, "The action mask holds -inf"),
        (crash, "The env raised KeyError: 'door'"),
    ],
)
@pytest.mark.parametrize("workers", [0, 2])
def test_a_fault_names_the_env_slot_and_step(fault, cause, workers):
    def on_step(env, result):
        if env.cell == 2:
            fault(env, result)

    with started(lambda: Corridor("info", on_step), 3, workers=workers) as batch:
        batch.step(np.array([0, 0, 1]))
        with pytest.raises(SparringError, match=f"^Corridor, slot 2, step 2: {cause}"):
            batch.step(np.array([0, 0, 1]))


def test_turns_pay_every_seat_and_give_outcomes():
    batch = PythonBatch(lambda: Nim(3), 1)
    batch.reset()
    assert batch.buffers.acting.tolist() == [[True, False]]
    batch.step(everywhere(batch, 0))
    assert batch.buffers.acting.tolist() == [[False, True]]
    batch.step(everywhere(batch, 1))
    assert batch.buffers.rewards.tolist() == batch.buffers.outcomes.tolist() == [[-1, 1]]
    assert batch.buffers.terminated[0] and not batch.buffers.acting.any()


@pytest.mark.filterwarnings("ignore:The base environment")
@pytest.mark.parametrize("build", [Pennies, lambda: parallel_to_aec(WithInfos())])
def test_a_simultaneous_game_pays_the_same_through_either_api(build):
    batch, paid = PythonBatch(build, 1), np.zeros(2)
    batch.reset()
    while not batch.buffers.ended[0]:
        batch.step(np.array([[0, 1]]))
        paid += batch.buffers.rewards[0]
    assert paid.tolist() == [0, 3]
    assert batch.buffers.outcomes.tolist() == [[-1, 1]]


class WithInfos(Pennies):
    render_mode = None

    def step(self, actions):
        return *super().step(actions)[:4], {agent: {} for agent in self.possible_agents}


def test_seeds_fit_any_env_and_their_ranges_stay_apart():
    ranges = [{narrow_seed(int(seed)) for seed in draw_seeds(each, 0, 500)} for each in SeedRange]
    assert (
        max(ranges[0]) < min(ranges[1]) <= max(ranges[1]) < min(ranges[2]) <= max(ranges[2]) < 2**31
    )
    assert narrow_seed(12345) == 12345


def test_a_gymnasium_id_takes_options():
    batch = started("FrozenLake-v1", options={"map_name": "8x8"})
    assert batch.spec.observation_space.shape == (64,)


ONE_ENV = Corridor()


@pytest.mark.parametrize(
    ("source", "keywords", "message"),
    [
        ("slay/combat-v1", {}, "Did you mean 'slay/Combat-v2'"),
        ("CartPol-v1", {}, "Did you mean 'CartPole-v1'"),
        ("this:Env-v0", {}, "Unknown env id"),
        ("slay/Combat-v2", {"workers": 2}, "Set threads"),
        (ONE_ENV, {}, "a function that builds the env"),
        (lambda: ONE_ENV, {}, "the same env each time"),
        (lambda: None, {}, "returned a NoneType"),
        (Corridor, {"options": {"colour": 1}}, "builder raised TypeError.*colour"),
        (Corridor, {"opponent": "heuristic"}, "one seat"),
        (Nim, {"opponent": "heuristic"}, "Unknown agent 'heuristic'"),
        (Corridor, {"workers": -1}, "workers is -1"),
    ],
)
def test_a_bad_source_gets_one_line(source, keywords, message):
    with pytest.raises(SparringError, match=message) as raised:
        open_batch(source, 2, **keywords)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("kind", [Corridor, Pennies])
@pytest.mark.parametrize(
    ("method", "older"),
    [("reset", lambda new: new[0]), ("step", lambda new: (*new[:3], new[4]))],
)
def test_an_env_of_the_older_api_is_told_what_to_return(kind, method, older, monkeypatch):
    current = getattr(kind, method)
    monkeypatch.setattr(kind, method, lambda *args, **kwargs: older(current(*args, **kwargs)))
    with pytest.raises(SparringError, match=rf"{method} did not return \(observation, .*info\)"):
        started(kind, skip_forced=True).step(np.ones(2, int))


@pytest.mark.parametrize("base", [gym.Env, AECEnv, ParallelEnv])
def test_an_env_that_declares_no_spaces_is_named(base):
    with pytest.raises(SparringError, match="Bare does not declare its spaces or agents"):
        open_batch(type("Bare", (base,), {}), 1)


def test_a_module_is_not_taken_for_its_builder():
    with pytest.raises(SparringError, match="is the module gymnasium"):
        open_batch(gym, 1)


def test_a_builders_name_is_not_taken_for_an_id():
    with pytest.raises(SparringError, match="Pass the function itself"):
        open_batch("my_module:build_env", 1)
