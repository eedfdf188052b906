"""Greedy play over `Spec.action_groups`, in each place that decides it."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from envs.errors import SparringError
from envs.masks import likeliest_group_only
from envs.spec import Spec
from training.networks.heads import DenseHead, RaggedHead

GROUPS = (1, 3, 3)


def spec_with(groups=GROUPS, waits_above=None):
    box = spaces.Box(0, 1, (1,))
    return Spec(box, spaces.Discrete(7), action_groups=groups, waits_above=waits_above)


def greedy(spec, chances):
    """Where a chance is 0, the action is illegal."""
    chances = torch.tensor([chances])
    legal, logits = chances > 0, chances.log() + 3
    rows, actions = legal.nonzero().T
    found = {
        int(DenseHead(logits.nan_to_num(neginf=9), legal, spec).greedy()),
        int(RaggedHead(logits[legal], rows, actions, 1, spec).greedy()),
        int(likeliest_group_only(spec, logits.numpy()).argmax()),
    }
    assert len(found) == 1
    return found.pop()


@pytest.mark.parametrize(
    ("waits_above", "chances", "wanted"),
    [
        (None, [0.3, 0.15, 0.2, 0.1, 0.25, 0, 0], 2),
        (None, [0.5, 0.1, 0.1, 0.1, 0, 0.2, 0], 0),
        (0.9, [0.88, 0.02, 0.03, 0.02, 0.05, 0, 0], 2),
        (0.9, [0.92, 0.02, 0.03, 0.02, 0.01, 0, 0], 0),
        (0.9, [1.0, 0, 0, 0, 0, 0, 0], 0),
        (0.9, [0, 0, 0, 0.4, 0, 0.6, 0], 5),
    ],
)
def test_it_takes_the_likeliest_group_and_then_its_likeliest_action(waits_above, chances, wanted):
    assert greedy(spec_with(waits_above=waits_above), chances) == wanted


@given(st.integers(0, 2**32), st.sampled_from([None, 0.3, 0.9]))
def test_every_runtime_picks_the_same_legal_action(seed, waits_above):
    rng = np.random.default_rng(seed)
    chances = rng.random(7) ** 4 * (rng.random(7) < 0.6)
    chances[rng.integers(7)] += 0.1
    assert chances[greedy(spec_with(waits_above=waits_above), chances.tolist())] > 0


@pytest.mark.parametrize(
    ("groups", "waits_above"), [((1, 3), None), ((0, 7), None), (GROUPS, 1), ((), 0.5)]
)
def test_groups_that_do_not_fit_are_refused(groups, waits_above):
    with pytest.raises(SparringError, match="action_groups"):
        spec_with(groups, waits_above)
