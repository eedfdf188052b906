"""`fork`, and the copies that it is made of."""

import copy

import gymnasium as gym
import numpy as np
import pytest

import envs  # noqa: F401 - registers the ids
from envs.errors import SparringError
from envs.registry import GAMES, make_batch
from envs.views.multi_agent import BatchAECEnv, BatchParallelEnv
from envs.views.single import SingleEnv
from tests.envs.toys import Nim, perfect_nim

#: Clash Royale's engines and a harness's processes are slow to start, and have their own tests.
QUICK = [each for each in GAMES if not each.startswith(("royale/", "harness/"))]


def under_way(env_id, steps=2, seed=3, **options):
    env = gym.make(env_id, **options)
    env.reset(seed=seed)
    for _ in range(steps):
        env.step(first_legal(env)[0])
    return env


def first_legal(env):
    """[env, ...], from the first value that each component allows."""
    masks, space = np.atleast_2d(env.action_masks()), env.batch.spec.action_space
    ends = np.cumsum(env.batch.spec.components)[:-1]
    actions = np.stack([part.argmax(axis=1) for part in np.split(masks, ends, axis=1)], axis=1)
    return actions.reshape(-1, *space.shape)


def assert_goes_on_as(fork, env, steps):
    for _ in range(steps):
        actions = first_legal(fork)
        assert (fork.action_masks() == env.action_masks()).all()
        *theirs, their_info = fork.step(actions)
        *ours, info = env.step(actions[0])
        for copied, own in zip(theirs, ours, strict=True):
            assert (copied == np.asarray(own, copied.dtype)).all()
        assert (their_info["outcome"] == info["outcome"]).all()
        if any(ours[2:]):
            return True
    return False


@pytest.mark.parametrize("env_id", QUICK)
def test_exact_copies_go_on_as_the_original_does_up_to_its_time_limit(env_id):
    env = under_way(env_id, steps=1, max_decisions=20)
    assert assert_goes_on_as(env.unwrapped.fork(2, resample=False), env, 20)


@pytest.mark.parametrize("env_id", QUICK)
def test_copies_show_what_the_seat_saw_follow_their_seed_and_leave_the_original_alone(env_id):
    def future(fork):
        return [fork.step(first_legal(fork))[0] for _ in range(4)]

    env, twin = under_way(env_id, 1), under_way(env_id, 1)
    fork = env.unwrapped.fork(3, seed=1)
    assert (fork.action_masks() == env.action_masks()).all()
    played = future(fork)
    seen = twin.batch.buffers.observations["observation"][0, 0]
    assert (fork.reset(seed=1)[0] == seen).all()
    np.testing.assert_equal(future(fork), played)
    np.testing.assert_equal(future(env.unwrapped.fork(3, seed=1)), played)
    for _ in range(3):
        np.testing.assert_equal(env.step(action := first_legal(env)[0]), twin.step(action))


def test_each_copy_of_a_fight_draws_its_own_next_hand():
    deck = ["Strike", "Defend", "Bash", "Anger", "Cleave"] * 2 + ["Flex", "Havoc", "Warcry"]
    env = under_way("slay/Combat-v2", 0, fight={"encounter": "Cultist", "deck": deck})
    end_turn = next(
        action
        for action in np.flatnonzero(env.action_masks())
        if env.batch.action_name(0, 0, action).startswith("End")
    )

    def hands(**how):
        return len(np.unique(env.unwrapped.fork(32, **how).step([end_turn] * 32)[0], axis=0))

    assert hands(seed=0) > 16 and hands(resample=False) == 1


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("tank/Duel-v0", {"opponent": "pretrained:1,random:1"}),
        ("slay/Run-v4", {"combat": "random"}),
        ("connect_four/Duel-v0", {"opponent": lambda seen, mask: int(mask.argmax())}),
        ("connect_four/Duel-v0", {"reward": lambda terms: 7 + terms["win"]}),
    ],
    ids=["a mix", "a fighter", "a function", "a reward"],
)
def test_copies_keep_the_envs_agents_and_rewards(env_id, options):
    env = under_way(env_id, 1, **options)
    assert_goes_on_as(env.unwrapped.fork(2, resample=False), env, 8)


def test_a_random_opponent_plays_each_copy_in_its_own_way():
    fork = under_way("connect_four/Duel-v0").unwrapped.fork(64, seed=0)
    assert len(np.unique(fork.step(np.full(64, 3))[0], axis=0)) == 7


def test_illegal_actions_have_used_up_the_copies_time_too():
    env = under_way("connect_four/Duel-v0", 0, line=7, max_decisions=20, opponent="heuristic")
    while env.action_masks()[3]:
        env.step(3)
    for _ in range(14):
        assert env.step(3)[-1]["illegal_action"]
    assert assert_goes_on_as(env.unwrapped.fork(2, resample=False), env, 4)


def test_a_vector_env_forks_each_of_its_games():
    venv = gym.make_vec("orbit/Duel-v0", 2)
    seen = venv.reset(seed=0)[0]
    assert (venv.unwrapped.fork(3).reset()[0] == seen.repeat(3, axis=0)).all()


def test_a_users_env_is_forked_with_its_opponent():
    env = SingleEnv(Nim, opponent=perfect_nim, sticks=4)
    env.reset(seed=0)
    fork = env.fork(2)
    fork.step([0, 1])
    # Taking one leaves three, and wins. Taking two lets the opponent take the last two.
    assert fork.step([1, 0])[1].tolist() == [1, 0]


@pytest.mark.parametrize("api", [BatchAECEnv, BatchParallelEnv])
def test_the_caller_plays_every_seat_of_a_pettingzoo_views_fork(api):
    env = api(make_batch("connect_four/Duel-v0", 1, line=2))
    env.reset(seed=0)
    fork = env.fork(2)
    assert fork.reset()[1]["acting"].tolist() == [[True, False]] * 2
    fork.step([[0, 0], [0, 0]])
    fork.step([[0, 6], [0, 6]])
    seen, rewards, terminated, _, info = fork.step([[0, 0], [3, 0]])
    assert rewards.tolist() == [[1, -1], [0, 0]] and terminated.tolist() == [True, False]
    assert seen in fork.observation_space and info["outcome"][0].tolist() == [1, -1]
    assert not env.batch.buffers.observations["observation"].any()


def test_a_deep_copy_keeps_ended_episodes_and_games_that_options_started():
    venv = gym.make_vec("slay/Combat-v2", 4)
    venv.reset(seed=0, options={"ascension": 20})
    while not venv.batch.buffers.ended.any():
        venv.step(venv.batch.agent_actions("heuristic")[:, 0, 0])
    twin = copy.deepcopy(venv)
    for _ in range(5):
        np.testing.assert_equal(twin.step(actions := first_legal(venv)), venv.step(actions))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((0,), "copies is 0"),
        ((2.5,), "copies is 2.5"),
        ((10**12,), "copies is"),
        ((2, 7), "resample is 7"),
        ((2, True, -1), "seed is -1"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(SparringError, match=cause):
        under_way("connect_four/Duel-v0").unwrapped.fork(*arguments)


def test_a_fork_that_would_pass_its_memory_is_refused():
    with pytest.raises(SparringError, match=r"at most 4 GB. Make up to [12]\d,\d\d\d"):
        under_way("orbit/Duel-v0").unwrapped.fork(1_000_000)


def test_only_a_game_under_way_is_forked():
    with pytest.raises(SparringError, match="reset before fork"):
        gym.make("connect_four/Duel-v0").unwrapped.fork(2)
    with pytest.raises(SparringError, match="has ended"):
        under_way("connect_four/Duel-v0", 1, max_decisions=1, seed=0).unwrapped.fork(2)
