import numpy as np
import pytest
from _sparring_native import ppo as native
from hypothesis import given
from hypothesis import strategies as st

from envs.errors import SparringError


@given(st.integers(0, 9), st.integers(0, 200), st.integers(0, 70))
def test_streaming_copies_the_rows_and_nothing_else(rows, length, offset):
    source = np.random.default_rng(0).integers(1, 256, (rows, length + 3), np.uint8)[:, :length]
    whole = np.zeros(offset + source.size + 70, np.uint8)
    target = whole[offset : offset + source.size].reshape(source.shape)
    native.stream(target, source)
    assert np.array_equal(target, source) and np.count_nonzero(whole) == source.size


@pytest.mark.parametrize("rows", [slice(1), (slice(None), slice(None, None, -1))])
def test_streaming_refuses_other_shapes_and_scattered_rows(rows):
    with pytest.raises(SparringError):
        native.stream(np.zeros((2, 4), np.uint8), np.zeros((2, 4), np.uint8)[rows])
