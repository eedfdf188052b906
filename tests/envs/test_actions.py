import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo.utils import parallel_to_aec

import evaluation
from envs.agents.bots import RandomBot
from envs.errors import SparringError
from envs.masks import legal_row, sample_actions
from envs.sources import open_all_seats, open_batch
from envs.spec import pack_masks
from envs.translation import Translation, translate_spaces
from envs.views.single import SingleEnv
from envs.views.vector import BatchVectorEnv
from evaluation.arena import play
from tests.envs.mixed import MIXED, Echo, Signal

sizes, starts = st.integers(1, 4), st.integers(-3, 3)
shapes = st.lists(st.integers(1, 2), max_size=2).map(tuple)
leaves = st.one_of(
    st.builds(spaces.Discrete, sizes, start=starts),
    st.builds(spaces.MultiBinary, sizes),
    st.builds(lambda n, s: spaces.MultiDiscrete([[n, 2]], start=[[s, 0]]), sizes, starts),
    st.builds(spaces.Box, st.just(0.1), st.just(0.7), shapes, st.sampled_from(["f4", "f8"])),
    st.builds(spaces.Box, st.just(-2), st.sampled_from([3, 900]), shapes, st.just(np.int16)),
)
nested = st.recursive(
    leaves,
    lambda parts: (
        st.lists(parts, min_size=1, max_size=3).map(spaces.Tuple)
        | st.dictionaries(st.sampled_from("abc"), parts, min_size=1).map(spaces.Dict)
    ),
    max_leaves=5,
)


def stored_translation(space):
    spec = translate_spaces(spaces.Discrete(1), space)
    spec = replace(spec, translation=json.loads(json.dumps(spec.translation)))
    assert Translation.from_json(spec.translation).fits(spec)
    return spec, Translation.of(spec)


@given(nested, st.sampled_from([0.0, 0.3, 1 - 1e-12]))
def test_every_row_is_an_action_of_the_envs_own_space_and_comes_back(space, uniform):
    spec, translation = stored_translation(space)
    masks = pack_masks(legal_row(spec, None))
    (row,) = sample_actions(spec, masks, np.full((1, spec.action_width), uniform))
    action = translation.own_action(row)
    assert space.contains(action)
    again = translation.own_action(translation.components(action))
    assert np.allclose(spaces.flatten(space, again), spaces.flatten(space, action))
    (listed,) = translation.own_actions(row[None, None])
    assert np.array_equal(spaces.flatten(space, listed), spaces.flatten(space, action))


@given(nested, st.integers(0, 99))
def test_a_mask_means_what_it_does_to_gymnasiums_sample(space, seed):
    spec, translation = stored_translation(spaces.Tuple([space]))
    rng = np.random.default_rng(seed)
    values = [rng.integers(size) for size in spec.components]
    flat = np.array([v == i for v, n in zip(values, spec.components) for i in range(n)], bool)  # noqa: B905
    if any(
        part.sizes and isinstance(part.space, spaces.Box)
        for part in translation.actions.parts.values()
    ):
        return  # Gymnasium has no mask for a Box of whole numbers.
    own = translation.own_mask(spec, flat)
    assert np.array_equal(translation.flat_mask(own), flat)
    drawn = translation.components(translation.actions.space.sample(own))
    assert drawn[: len(values)].tolist() == values


GUN, KEYS = [0, 1, 0], [1, 0, 1, 1]


@pytest.mark.parametrize(
    "mask",
    [
        np.array(GUN + KEYS, bool),
        GUN + KEYS,
        {"gun": GUN, "keys": KEYS},
        {"aim": None, "gun": np.int8(GUN), "keys": np.int8([0, 2])},
        {"gun": GUN, "keys": np.array([False, True])},
        (GUN, np.reshape(KEYS, (2, 2))),
        (None, GUN, KEYS),
    ],
)
def test_random_play_follows_a_mask_in_any_usual_form_and_keeps_to_the_bounds(mask):
    env = Echo(mask=mask, length=60)
    play("random", lambda: env, 1)
    assert {action["gun"] for action in env.got} == {2}
    assert {tuple(action["keys"]) for action in env.got} == {(0, 0), (0, 1)}
    aims = np.array([action["aim"] for action in env.got])
    assert 1 <= aims.min() < 1.3 and 2.7 < aims.max() <= 3


@pytest.mark.parametrize(
    ("space", "mask", "message"),
    [
        (MIXED, {"aim": [1, 1]}, r"action\['aim'\] is continuous, and has a mask"),
        (MIXED, np.ones(9), "9 entries, and the discrete parts have 7 values.*continuous"),
        (MIXED, {"gnu": GUN}, "Did you mean 'gun'"),
        (MIXED, {"gun": [0, 0, 0]}, "mask is empty"),
        (MIXED, {"keys": [0, 2]}, "int8 array of 0 for off"),
        (spaces.Box(0, 1, (2,)), np.ones(2), "action is continuous, and has a mask"),
    ],
)
def test_a_mask_that_does_not_fit_is_named(space, mask, message):
    with pytest.raises(SparringError, match=message):
        play("random", partial(Echo, space, mask), 1)


@pytest.mark.parametrize("high", [np.inf, np.finfo(np.float32).max])
def test_an_unbounded_space_is_refused(high):
    with pytest.raises(SparringError, match=r"action\[1\] is unbounded.*finite low and high"):
        open_batch(partial(Echo, spaces.Tuple([spaces.Discrete(2), spaces.Box(0, high)])), 1)


@pytest.mark.parametrize("skip_forced", [False, True])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([0, 0, 0, np.nan, 2], "a NaN as its continuous value 0. Keep that from 1 to 3"),
        ([0, 0, 0, 2, 1e300], "inf as its continuous value 1"),
        ([0, 0, 0, 2, 3.25], "has 3.25"),
        ([0.5, 0, 0, 2, 2], "0.5 in a discrete component"),
        ([3, 0, 0, 2, 2], "is illegal in slot 1"),
    ],
)
def test_a_bad_row_is_refused_before_any_slot_moves(row, message, skip_forced):
    with open_batch(Echo, 2, skip_forced=skip_forced) as batch:
        batch.reset()
        with pytest.raises(SparringError, match=message):
            batch.step(np.array([[[0, 0, 0, 2, 2]], [row]]))
        batch.step(np.array([[[2, 1, 0, 1.5, 3]]] * 2))
        assert batch.buffers.observations["observation"].ravel().tolist() == [1, 1]
        assert batch.buffers.rewards.ravel().tolist() == [1.5 + 3 + 1 + 1] * 2


def test_a_function_gets_and_gives_the_envs_own_kinds():
    env, masks = Echo(mask={"gun": GUN}, length=1), []
    action = {"aim": np.float32([1.25, 3]), "gun": 2, "keys": np.int8([1, 0])}
    play(lambda _, mask: masks.append(mask) or action, lambda: env, 1)
    assert data_equivalence(env.got, [action])
    assert data_equivalence(masks, [{"aim": None, "gun": np.int8(GUN), "keys": np.int8([2, 2])}])
    for aim in (np.nan, 3.5):
        with pytest.raises(SparringError, match=rf"action\['aim'\] holds {aim}. Keep it within"):
            play(lambda _, mask, aim=aim: action | {"aim": [1, aim]}, Echo, 1)


def test_the_views_and_forks_take_the_envs_own_actions():
    env = SingleEnv(partial(Echo, mask={"gun": GUN}))
    env.reset(seed=0)
    assert env.action_space == MIXED
    action = {"aim": [1.5, 2], "gun": 2, "keys": [1, 1]}
    assert env.step(action)[1] == 1.5 + 2 + 1 + 2
    assert env.step(action | {"gun": 1})[4]["illegal_action"]
    many = {"aim": [[1, 1], [2, 2]], "gun": [2, 2], "keys": [[0, 0], [0, 1]]}
    assert env.fork(2, resample=False).step(many)[1].tolist() == [3, 6]
    vector = BatchVectorEnv("Pendulum-v1", 3)
    vector.reset(seed=0)
    assert vector.step(vector.action_space.sample())[1].shape == (3,)
    bot = RandomBot(0)
    bot.env = Echo()
    assert MIXED.contains(drawn := bot(None, {"gun": GUN})) and drawn["gun"] == 2


def test_a_replay_of_mixed_actions_plays_back(tmp_path):
    evaluation.record_game(Echo, "random", seed=3).save(tmp_path / "game.replay")
    assert evaluation.play_back(tmp_path / "game.replay", Echo)


def test_a_search_refuses_continuous_actions():
    with pytest.raises(SparringError, match="continuous"):
        play("search+budget=4", "Pendulum-v1", 1)


def talk(observation):
    """The speaker says its goal, and the listener repeats what it has heard."""
    return observation if np.ndim(observation) == 0 else 1 + observation.argmax()


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("wrap", [lambda env: env, parallel_to_aec], ids=["parallel", "aec"])
def test_seats_with_different_spaces_each_get_their_own(wrap, continuous):
    def build():
        return wrap(Signal(continuous))

    assert play(talk, build, 12, opponent=talk).returns.tolist() == [1] * 12
    assert 0 < play("random", build, 32, opponent="random").returns.mean() < 0.7


@pytest.mark.slow
def test_workers_play_mixed_actions_and_roles_as_this_process_does():
    build = partial(Signal, continuous=True)
    here, there = (play("random", build, 16, workers=n).returns.tolist() for n in (0, 1))
    assert here == there and 0 < sum(here) < 16


def test_a_role_is_found_by_its_agent_or_its_observation():
    with open_all_seats(Signal, 1) as batch:
        batch.reset()
        spec, shown = batch.spec, batch.buffers.observations
        translation = Translation.of(spec)
        assert Translation.from_json(spec.translation).fits(spec)
        heard = np.zeros(4, np.float32)
        for agent in ("listener", None):
            role = translation.of_agent(agent, heard)
            assert data_equivalence(role.fields(heard), {n: a[0, 1] for n, a in shown.items()})
            assert role.flat_mask(None).tolist() == [1, 0, 0, 0, 1, 1, 1]
            assert role.own_action(np.array([0, 2])) == 3
        with pytest.raises(SparringError, match="Name its agent"):
            translation.of_agent(None, np.zeros(7))
