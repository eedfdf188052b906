"""The padded pairs of a CUDA graph, against the legal pairs themselves."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from envs.spec import Spec, unpack_masks
from tests.training.toys import BOX, random_mask
from training.networks.heads import NO_ACTION, DenseHead, evaluate
from training.networks.kernels import as_graph

ROWS = 6


def drawn(sizes, seed):
    rng, spec = np.random.default_rng(seed), Spec(BOX, spaces.MultiDiscrete(sizes))
    masks = np.stack([random_mask(spec, rng) for _ in range(ROWS)])
    logits = torch.from_numpy(3 * rng.standard_normal((ROWS, spec.mask_bits), np.float32))
    uniforms = torch.from_numpy(rng.random((ROWS, len(sizes)), np.float32))
    return spec, masks, logits.requires_grad_(), uniforms


def padded(spec, masks, logits, spare):
    def network(_, rows, actions):
        return logits[rows, actions], torch.zeros(ROWS)

    with as_graph(int(np.unpackbits(masks).sum()) + spare):
        return evaluate(network, True, spec, {}, torch.from_numpy(masks))


@given(
    st.lists(st.integers(1, 40), min_size=1, max_size=3), st.integers(0, 200), st.integers(0, 99)
)
def test_repeated_pairs_change_no_draw_and_no_gradient(sizes, spare, seed):
    spec, masks, logits, uniforms = drawn(sizes, seed)
    dense = DenseHead(logits, torch.from_numpy(unpack_masks(masks, spec.mask_bits)), spec)

    def results(head):
        actions, log_probs = head.sample_by(uniforms)
        again, entropy = head.log_prob_and_entropy(actions)
        (gradient,) = torch.autograd.grad((again + entropy).sum(), logits)
        return actions, log_probs, again, entropy, gradient, head.greedy()

    found = results(padded(spec, masks, logits, spare)[0])
    torch.testing.assert_close(found, results(dense), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("bad", [0, 3, ROWS - 1])
@pytest.mark.parametrize("fault", ["empty", "nan"])
def test_a_row_that_cannot_draw_spoils_no_other(fault, bad):
    spec, masks, logits, uniforms = drawn([20], 0)
    expected = padded(spec, masks, logits, 9)[0].sample_by(uniforms)[0]
    expected[bad] = NO_ACTION
    if fault == "empty":
        masks[bad] = 0
    else:
        logits.data[bad] = torch.nan
    assert torch.equal(padded(spec, masks, logits, 9)[0].sample_by(uniforms)[0], expected)


def test_too_little_room_gives_no_values():
    spec, masks, logits, _ = drawn([20], 0)
    assert padded(spec, masks, logits, -1)[1].isnan().all()
    assert not padded(spec, masks, logits, 0)[1].isnan().any()
