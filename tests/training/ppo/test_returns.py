from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from envs.spec import OBSERVATION
from tests.training.toys import make_model
from training.ppo.returns import ReturnScale, lambda_returns


def advantages_by_the_book(rewards, discounts, values, decided, gae_lambda):
    """GAE over one slot's decisions, each with all that is paid until the next one."""
    starts = [*np.flatnonzero(decided), len(rewards)]
    advantages = [0.0]
    for start, end in reversed(list(pairwise(starts))):
        paid = sum(rewards[at] * discounts[start:at].prod() for at in range(start, end))
        discount = discounts[start:end].prod()
        error = paid + discount * values[end] - values[start]
        advantages.append(error + discount * gae_lambda * advantages[-1])
    return advantages[:0:-1]


@given(st.integers(1, 70), st.floats(0, 1), st.sampled_from([0, 0.5]), st.integers(0, 999))
def test_the_scan_gives_the_textbook_advantages(steps, gae_lambda, waiting, seed):
    rng = np.random.default_rng(seed)
    rewards, values = rng.normal(size=(steps, 3)), rng.normal(size=(steps + 1, 3))
    discounts = 0.9 ** rng.integers(0, 4, (steps, 3)) * (rng.random((steps, 3)) > 0.1)
    decided = rng.random((steps, 3)) >= waiting
    arrays = rewards, discounts, values, decided
    found = lambda_returns(*map(torch.tensor, arrays), gae_lambda).numpy() - values[:-1]
    for slot in range(3):
        expected = advantages_by_the_book(*(array[:, slot] for array in arrays), gae_lambda)
        np.testing.assert_allclose(found[decided[:, slot], slot], expected, atol=1e-5)


def test_forced_moves_are_discounted_and_only_a_truncation_is_bootstrapped():
    model = make_model(groups=(5, 3), game={"limit": 1, "most_elapsed": 4})
    # The critic says 10 plus a feature, in units of 3 about a mean of 2.
    model.network.register_forward_hook(
        lambda _, inputs, out: (out[0], 10 + inputs[0][OBSERVATION][:, -1])
    )
    model.policy.scale.mean += 2
    model.policy.scale.variance *= 9
    expected = [[], []]
    for batch, log in zip(model.batches, expected, strict=True):

        def logged(actions, batch=batch, log=log, step=batch.step):
            step(actions)
            out = batch.buffers
            final = 2 + 3 * (10 + out.observations[OBSERVATION][:, 0, -1])
            log.append(out.rewards[:, 0] + 0.5**out.elapsed * final * out.truncated)

        batch.step = logged
    collected = model.collect({"gae_gamma": 0.5})
    returns = np.concatenate(expected, axis=1).ravel()
    targets = collected.experience.samples.targets
    np.testing.assert_allclose(model.policy.scale.to_returns(targets), returns, atol=1e-5)
    np.testing.assert_allclose(targets, (returns - returns.mean()) / returns.std(), atol=1e-5)


def test_the_scale_starts_as_the_statistics_of_all_that_it_has_seen():
    parts = [torch.arange(50.0) * spread + shift for spread, shift in [(1, 0), (3, 100), (0, -7)]]
    scale = ReturnScale()
    for part in parts:
        scale.observe(part)
    assert scale.mean == pytest.approx(torch.cat(parts).mean())
    assert scale.deviation == pytest.approx(torch.cat(parts).std(correction=0))


def test_returns_that_never_vary_give_finite_targets():
    scale = ReturnScale()
    scale.observe(torch.ones(9))
    assert scale.to_values(torch.ones(9)).tolist() == [0] * 9
