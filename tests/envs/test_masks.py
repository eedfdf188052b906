import itertools

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from envs.agents.streams import Streams
from envs.errors import SparringError
from envs.masks import choose_actions, flatten_mask, forced_actions, is_legal, sample_actions
from envs.spec import Spec, pack_masks

CARD_THEN_TILE = Spec(spaces.Box(0, 1), spaces.MultiDiscrete([3, 4]), depends_on={1: 0})
PAIRS = list(itertools.product(range(3), range(4)))


def packed(pairs):
    table = np.zeros((3, 4), bool)
    for pair in pairs:
        table[pair] = True
    return pack_masks(np.concatenate([table.any(axis=1), table.any(axis=0), table.ravel()]))


@given(st.sets(st.sampled_from(PAIRS), min_size=1))
def test_legality_sampling_and_forced_moves_follow_a_dependent_mask(pairs):
    tried = np.array([*PAIRS, (3, 0), (0, -1)])
    legal = is_legal(CARD_THEN_TILE, np.tile(packed(pairs), (len(tried), 1)), tried)
    assert set(map(tuple, tried[legal].tolist())) == pairs

    grid = np.array(list(itertools.product(np.arange(12) / 12 + 0.01, repeat=2)))
    sampled = sample_actions(CARD_THEN_TILE, np.tile(packed(pairs), (len(grid), 1)), grid)
    assert set(map(tuple, sampled.tolist())) == pairs

    forced, actions = forced_actions(CARD_THEN_TILE, packed(pairs)[None])
    assert forced[0] == (len(pairs) == 1)
    assert not forced[0] or tuple(actions[0]) in pairs


@given(st.lists(st.integers(1, 5), min_size=1, max_size=4), st.integers(0, 2**32 - 1))
def test_a_choice_is_the_likeliest_or_is_where_the_draw_falls(sizes, seed):
    spec, rng = Spec(spaces.Box(0, 1), spaces.MultiDiscrete(sizes)), np.random.default_rng(seed)
    parts = [rng.normal(size=(3, size)).astype(np.float32) for size in sizes]
    for part in parts:
        part[(rng.random(part.shape) < 0.4) & (part != part[:, :1])] = -np.inf
    scores, uniforms = np.concatenate(parts, axis=1), rng.random((3, len(sizes)))
    greedy, sampled = choose_actions(spec, scores), choose_actions(spec, scores, uniforms)
    for (row, component), uniform in np.ndenumerate(uniforms):
        weights = np.exp(parts[component][row])
        assert greedy[row, component] == weights.argmax()
        assert sampled[row, component] == (weights.cumsum() <= uniform * weights.sum()).sum()


def test_random_play_is_even_over_the_legal_actions():
    spec = Spec(spaces.Box(0, 1), spaces.Discrete(20))
    masks = np.tile(pack_masks(np.isin(np.arange(20), [0, 9, 19])), (9000, 1))
    uniforms = Streams(9000, 1, purpose=0).draw(np.arange(9000), np.zeros(9000, int), 1)
    values, counts = np.unique(sample_actions(spec, masks, uniforms), return_counts=True)
    assert values.tolist() == [0, 9, 19]
    assert counts == pytest.approx([3000] * 3, abs=180)


@pytest.mark.parametrize("mask", [[1, 0, 1], (np.array([1]), np.array([0.0, 1.0])), [[True, 0, 1]]])
def test_a_mask_may_be_flat_or_in_parts(mask):
    assert flatten_mask(mask, 3).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        ([0, 1], "2 entries, not 3"),
        ([0, -np.inf, 0], "holds -inf"),
        ([0, 1, 2], "holds 2"),
        ("a", "not an"),
    ],
)
def test_what_is_not_a_mask_is_never_read_as_one(mask, message):
    with pytest.raises(SparringError, match=message):
        flatten_mask(mask, 3)
