import json
from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st

from envs.errors import SparringError
from envs.translation import Translation, translate_spaces

sizes, starts = st.integers(1, 5), st.integers(-3, 3)
shapes = st.lists(sizes, max_size=3).map(tuple)
leaves = st.one_of(
    st.builds(spaces.Discrete, sizes, start=starts),
    st.builds(spaces.MultiBinary, sizes),
    st.builds(lambda n, s: spaces.MultiDiscrete([[n, 2]], start=[[s, 0]]), sizes, starts),
    st.builds(spaces.Box, st.just(0), st.just(9), shapes, st.sampled_from([np.uint8, np.float64])),
)
nested = st.recursive(
    leaves,
    lambda parts: (
        st.lists(parts, min_size=1, max_size=3).map(spaces.Tuple)
        | st.dictionaries(st.sampled_from(["a", "a.b", "a_b", "0"]), parts, min_size=1).map(
            spaces.Dict
        )
    ),
    max_leaves=6,
)


@given(nested)
def test_any_observation_fits_the_spec_and_comes_back_whole(space):
    spec = translate_spaces(space, spaces.Discrete(2))
    translation = Translation.of(
        replace(spec, translation=json.loads(json.dumps(spec.translation)))
    )
    space.seed(0)
    observation = space.sample()
    fields = translation.fields(observation)
    assert all(box.contains(fields[name]) for name, box in spec.fields.items())
    again = translation.own_observation(spec, fields, np.ones(2, bool))
    assert np.array_equal(spaces.flatten(space, again), spaces.flatten(space, observation))


def test_discrete_parts_are_one_hot_from_their_start():
    space = spaces.Dict(
        a=spaces.Dict(b=spaces.Discrete(3, start=5)), c=spaces.MultiDiscrete([2, 3])
    )
    translation = Translation.of(translate_spaces(space, spaces.Discrete(2)))
    fields = translation.fields({"a": {"b": 6}, "c": [1, 2]})
    assert {name: value.tolist() for name, value in fields.items()} == {
        "a/b": [0, 1, 0],
        "c": [0, 1, 0, 0, 1],
    }


def test_a_mask_is_no_feature_but_is_given_back():
    board = spaces.Box(0, 1, (2, 2), np.int8)
    space = spaces.Dict(observation=board, action_mask=spaces.MultiBinary(2))
    spec = translate_spaces(space, spaces.Discrete(2))
    assert spec.observation_space == board
    own = {"observation": np.eye(2, dtype=np.int8), "action_mask": np.array([0, 1], np.int8)}
    translation = Translation.of(spec)
    again = translation.own_observation(spec, translation.fields(own), np.array([False, True]))
    assert data_equivalence(again, own)


def test_actions_count_from_zero_and_go_back_with_their_start_and_shape():
    own = spaces.MultiDiscrete([[2], [3]], start=[[10], [-1]])
    spec = translate_spaces(spaces.Discrete(1), own)
    assert spec.action_space == spaces.MultiDiscrete([2, 3])
    assert Translation.of(spec).own_action(np.array([1, 0], np.uint16)).tolist() == [[11], [-1]]


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        ({"x": [1.0], "n": 0}, r"\['x'\] has shape \(1,\), not \(2,\)"),
        ({"x": [1.0, 1.0], "n": 2}, r"\['n'\] holds 2, outside 0 to 1"),
        ({"x": [1.0, 1.0], "n": 0.5}, r"\['n'\] holds 0.5, which is no whole number"),
        ({"x": [1e300, 1.0], "n": 0}, r"\['x'\] holds 1e\+300, which its type, float32, cannot"),
        ({"x": [1.0, 1.0]}, r"\['n'\] cannot be read"),
        ({"x": None, "n": 0}, "not made of numbers"),
    ],
)
def test_an_observation_outside_its_space_is_named(observation, message):
    space = spaces.Dict(x=spaces.Box(0, 1, (2,)), n=spaces.Discrete(2))
    with pytest.raises(SparringError, match=message):
        Translation.of(translate_spaces(space, spaces.Discrete(2))).fields(observation)


def test_spaces_that_cannot_be_batched_are_refused():
    with pytest.raises(SparringError, match="action space holds a Sequence"):
        translate_spaces(spaces.Discrete(2), spaces.Sequence(spaces.Discrete(2)))
    with pytest.raises(SparringError, match="holds a Text"):
        translate_spaces(spaces.Text(4), spaces.Discrete(2))


@given(
    st.sampled_from([np.bool_, np.uint8, np.int8, np.int16, np.uint32, np.int64]),
    st.integers(-(2**40), 2**40)
    | st.integers(-300, 300)
    | st.floats(-1e15, 1e15)
    | st.just(np.nan),
)
def test_a_whole_number_box_keeps_a_value_exactly_or_refuses_it(dtype, value):
    spec = translate_spaces(spaces.Box(0, 1, (1,), dtype), spaces.Discrete(2))
    low, high = (0, 1) if dtype is np.bool_ else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if value % 1 == 0 and low <= value <= high:
        (kept,) = Translation.of(spec).fields([value]).values()
        assert kept.dtype == dtype and kept.tolist() == [value]
    else:
        with pytest.raises(SparringError, match=f"its type, {np.dtype(dtype)}, cannot"):
            Translation.of(spec).fields([value])
