"""What the native side of the views, the opponents' loop and the adapter must keep to."""

import copy
import pickle
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from _sparring_native import batches
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st

from envs.adapters.batch import PythonBatch
from envs.agents.bots import BuiltInBot
from envs.buffers import Buffers
from envs.errors import SparringError
from envs.registry import make_batch
from envs.sources import open_batch
from envs.views.multi_agent import BatchParallelEnv
from tests.envs.toys import Corridor, assert_same_play, everywhere, random_play, seeds_from
from training.vec_env import make_vec_env

TANK = "tank/Duel-v0"


def spoil(held):
    """Overwrites all that a view has handed out."""
    if isinstance(held, np.ndarray):
        held[...] = 1
    elif isinstance(held, dict | list | tuple):
        for each in held.values() if isinstance(held, dict) else held:
            spoil(each)
        if isinstance(held, dict):
            held.clear()


def single():
    env = gym.make("slay/Combat-v2")
    env.reset(seed=0)
    return lambda: (env.step(env.action_masks().argmax()), env.action_masks())


def parallel():
    env = BatchParallelEnv(make_batch(TANK, 1))
    env.reset(seed=0)
    return lambda: env.step(dict.fromkeys(env.agents, (1, 0, 0)))


def vector():
    env = gym.make_vec("slay/Combat-v2", 3, max_decisions=2, autoreset_mode="SameStep")
    env.reset(seed=0)
    return lambda: env.step(env.action_masks().argmax(1))


def sb3():
    env = make_vec_env(TANK, 2, seed=0, max_decisions=2)
    env.reset()

    def step():
        *arrays, infos = env.step(np.zeros((2, 3), int))
        for info in infos:
            info.get("episode", {}).pop("t", None)
        return arrays, infos, env.action_masks()

    return step


@pytest.mark.parametrize("make", [single, parallel, vector, sb3])
def test_what_a_view_hands_out_is_the_callers_to_keep_or_change(make):
    step, other_step, kept, expected = make(), make(), [], []
    for _ in range(4):
        kept.append(step())
        expected.append(copy.deepcopy(theirs := other_step()))
        spoil(theirs)
    assert data_equivalence(kept, expected, exact=True)


FORMS = [list, tuple, np.array, lambda a: np.array(a, ">i2"), lambda a: np.array([a], np.uint64)]
FORMS += [lambda a: [np.int8(each) for each in a], lambda a: np.repeat(a, 2)[::2]]


def test_every_form_of_an_action_plays_the_same():
    seen = []
    for form in FORMS:
        env = gym.make(TANK, strict=True)
        env.reset(seed=0)
        seen.append(env.step(form([2, 1, 0]))[0].tolist())
    env.reset(seed=0)
    assert seen == seen[:1] * len(FORMS) != [env.step([0, 0, 0])[0].tolist()] * len(FORMS)
    for wrong in ([True, False, False], [2**70, 0, 0], np.zeros(3, bool), [0, 0], b"\0\0\0"):
        with pytest.raises(SparringError):
            env.step(wrong)


class AskedFromPython(BuiltInBot):
    """The same agent, which the engine cannot know that it may play itself."""


@pytest.mark.parametrize("skip_forced", [False, True])
@pytest.mark.parametrize(
    ("env", "agent", "options"),
    [
        ("connect_four/Duel-v0", "random", {}),
        ("civ/FivePlayer-v0", "heuristic", {"max_decisions": 50}),
        ("tank/Melee-v0", "walls", {"turns_per_step": 60}),
        ("orbit/Duel-v0", "heuristic", {"max_turns": 8}),
    ],
)
def test_an_opponent_plays_the_same_inside_the_engine(env, agent, options, skip_forced):
    inside, outside = (
        open_batch(env, 3, opponent=bot(agent), options=options, skip_forced=skip_forced)
        for bot in (BuiltInBot, AskedFromPython)
    )
    assert_same_play(inside, outside, 25)
    # A saved state holds a checksum of what every seat sees.
    twin = pickle.loads(pickle.dumps(inside))
    for batch in (twin, outside):
        batch.step(batch.agent_actions("random"))
    np.testing.assert_equal(twin.buffers.arrays(), outside.buffers.arrays())


def test_a_view_follows_its_batch_into_other_buffers():
    env = gym.make(TANK)
    first = env.reset(seed=0)[0]
    env.batch.use_buffers(mine := Buffers.allocate(env.batch.spec, 1))
    second = env.step([1, 0, 0])[0]
    assert second.tolist() == mine.observations["observation"][0, 0].tolist() != first.tolist()


def test_native_code_refuses_arrays_that_do_not_fit():
    batch, other = open_batch(TANK, 2), open_batch("connect_four/Duel-v0", 3)
    batch.reset()
    out, seen = batch.buffers, batch.buffers.observations["observation"]
    for wrong in (
        replace(out, masks=out.masks[:1]),
        replace(out, rewards=out.rewards.astype(np.float64)),
        replace(out, acting=None),
        replace(out, observations={"observation": seen.astype(object)}),
        replace(out, observations={"observation": seen[..., ::2]}),
    ):
        with pytest.raises(SparringError):
            batches.Rows(wrong, batch.spec)
    for call in (
        lambda: batch.copier.observation(2, 0),
        lambda: batch.copier.masked_observation(1),
        lambda: batch.copier.sb3_results(batch, np.zeros(1), np.zeros(2, int), 0),
        lambda: batch.copier.step(other.inner, [0, 0, 0]),
        lambda: batch._loop.step(batch, everywhere(batch, 0), None, np.full(2, 99, np.intc)),
        lambda: batches.Autoplay(batch, batch.rows, other.inner.rows, batch._own_moves),
    ):
        with pytest.raises(SparringError):
            call()
    batch.seats[:] = 7
    with pytest.raises(SparringError, match="no such seat"):
        batch.step(everywhere(batch, 0))


@settings(max_examples=40)
@given(
    st.sampled_from([np.float16, np.float32, np.float64, np.uint8, np.int64]),
    st.sampled_from([np.float32, np.float64, np.uint8, np.int8, np.int64, ">f4", list]),
    st.sampled_from([bool, np.int8, np.float32, np.uint64, list]),
    st.lists(st.integers(0, 9), min_size=2, max_size=2),
)
def test_the_adapter_takes_an_observation_and_a_mask_in_any_type(held, sent, mask, numbers):
    def on_step(env, result):
        result[0] = numbers if sent is list else np.array(numbers, sent)
        result[4]["action_mask"] = [0, 1, True] if mask is list else np.array([0, 1, 1], mask)

    env = Corridor("info", on_step)
    env.observation_space, first = gym.spaces.Box(0, 9, (2,), held), env.reset
    env.reset = lambda **given: (np.zeros(2, held), first(**given)[1])
    batch = PythonBatch(lambda: env, 1)
    batch.reset(seeds=seeds_from(0, 1))
    batch.step(everywhere(batch, 1))
    assert batch.buffers.observations["observation"].ravel().tolist() == numbers
    assert (batch.buffers.masks.item(), batch.buffers.rewards.item()) == (0b110, 1)


def test_the_adapter_plays_the_episodes_of_a_plain_loop():
    env, batch = gym.make("CartPole-v1"), open_batch("CartPole-v1", 1)
    expected, out = env.reset(seed=5)[0], next(random_play(batch, 0, seed=5))
    for step in range(60):
        assert out.observations["observation"][0, 0].tolist() == expected.tolist()
        batch.step(everywhere(batch, step % 3 % 2))
        expected, _, terminated, _, _ = env.step(step % 3 % 2)
        assert out.terminated[0] == terminated
        if terminated:
            batch.reset()
            expected = env.reset()[0]
