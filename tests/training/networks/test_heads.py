import itertools

import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from envs.masks import is_legal, legal_pairs
from envs.spec import Spec, pack_masks
from tests.training.toys import BOX, SPECS, random_mask
from training.networks.heads import NO_ACTION, evaluate, unpack_with_torch

CASES = [*itertools.product(["discrete", "multi"], [True, False]), ("dependent", False)]


def head_over(spec, sparse, logits, masks):
    def forward(_, *pairs):
        return logits[pairs] if sparse else logits, logits[:, 0]

    return evaluate(forward, sparse, spec, {}, torch.from_numpy(masks))[0]


def listed(spec, logits, mask):
    """Every legal action with its probability, worked out one component at a time."""
    every = np.array(list(itertools.product(*map(range, spec.components))))
    legal = every[is_legal(spec, np.tile(mask, (len(every), 1)), every)]

    def weight(action, component):
        logit = logits[sum(spec.components[:component]) + action[component]]
        if component in spec.depends_on:
            row = action[spec.depends_on[component]] * spec.components[component]
            logit = logit + logits[spec.mask_tables[component] + row + action[component]]
        return np.exp(float(logit))

    chances = np.ones(len(legal))
    for (at, action), component in itertools.product(enumerate(legal), range(legal.shape[1])):
        rivals = legal[(legal[:, :component] == action[:component]).all(axis=1)]
        total = sum({rival[component]: weight(rival, component) for rival in rivals}.values())
        chances[at] *= weight(action, component) / total
    return legal, chances


def barrier_at_last(legal, chances):
    total = 0
    for component in range(legal.shape[1]):
        alike = (legal[:, :component] == legal[-1, :component]).all(axis=1)
        values = legal[alike, component]
        own = np.array([chances[alike][values == each].sum() for each in set(values)])
        total -= np.log(own / own.sum()).mean()
    return total


@given(arrays(np.bool_, array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=40)))
def test_both_unpackings_find_the_bits_that_were_packed(bits):
    assert np.array_equal(legal_pairs(pack_masks(bits)), np.nonzero(bits))
    assert np.array_equal(unpack_with_torch(torch.tensor(pack_masks(bits)), bits.shape[1]), bits)


@given(st.sampled_from(CASES), st.integers(0, 999), st.sampled_from([1, 30]))
def test_log_probability_and_entropy_are_those_of_the_listed_actions(case, seed, spread):
    spec, rng = SPECS[case[0]], np.random.default_rng(seed)
    logits = torch.tensor(spread * rng.normal(size=(3, spec.mask_bits)), dtype=torch.float32)
    masks = np.stack([random_mask(spec, rng) for _ in range(3)])
    head = head_over(spec, case[1], logits, masks)
    lists = [listed(spec, *row) for row in zip(logits, masks, strict=True)]
    last = torch.tensor(np.stack([legal[-1] for legal, _ in lists]))
    np.testing.assert_allclose(head.log_prob(last), [np.log(p[-1]) for _, p in lists], 1e-4, 1e-4)
    np.testing.assert_allclose(head.entropy(), [-p @ np.log(p) for _, p in lists], 1e-4, 1e-4)
    barriers = [barrier_at_last(*each) for each in lists]
    np.testing.assert_allclose(head.barrier(last), barriers, 1e-4, 1e-4)
    if not spec.depends_on:
        assert np.array_equal(head.greedy(), [legal[p.argmax()] for legal, p in lists])


@pytest.mark.parametrize(("kind", "sparse"), CASES)
def test_samples_come_as_often_as_their_probability(kind, sparse):
    spec, rng, count = SPECS[kind], np.random.default_rng(3), 20_000
    logits, mask = torch.tensor(rng.normal(size=spec.mask_bits)).float(), random_mask(spec, rng)
    head = head_over(spec, sparse, logits.repeat(count, 1), np.tile(mask, (count, 1)))
    actions, log_probs = head.sample(torch.Generator().manual_seed(0))
    legal, chances = listed(spec, logits, mask)
    counts = [(actions.numpy() == action).all(axis=1).sum() for action in legal]
    assert len(legal) > 1 and sum(counts) == count
    np.testing.assert_allclose(np.divide(counts, count), chances, atol=0.012)
    torch.testing.assert_close(log_probs, head.log_prob(actions))


@pytest.mark.parametrize("sparse", [True, False])
def test_ties_go_to_the_lowest_action_and_a_hopeless_row_gets_none(sparse):
    logits = torch.tensor([[9, 1, 1], [0, 0, 0], [0, np.nan, 0], [np.nan, 1, 2], [0, 0, 0]])
    masks = pack_masks(np.array([[0, 1, 1], [0, 0, 0], [1, 1, 1], [0, 1, 1], [0, 0, 0]], bool))
    head = head_over(Spec(BOX, spaces.Discrete(3)), sparse, logits, masks)
    assert head.greedy()[:, 0].tolist() == [1, NO_ACTION, NO_ACTION, 2, NO_ACTION]
