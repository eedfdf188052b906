import numpy as np
import pytest
import torch
from gymnasium import spaces

from envs.errors import SparringError
from envs.spec import OBSERVATION, Spec
from training.networks.build import build_network
from training.networks.kernels import plain_torch
from training.networks.settings import NetworkSettings


def network(shape, actions=7, high=1, blocks=2):
    spec = Spec(spaces.Box(0, high, shape, np.int8), spaces.Discrete(actions))
    return build_network(spec, NetworkSettings("columns", 24, blocks, 8))


@pytest.mark.parametrize("high", [1, 9])
def test_the_kernels_agree_with_torch_and_the_channels_may_come_last(high):
    first, last = network((2, 6, 7), high=high), network((6, 7, 2), high=high)
    boards = torch.randint(high + 1, (5, 2, 6, 7), dtype=torch.int8)
    found = first({OBSERVATION: boards})
    with plain_torch():
        torch.testing.assert_close(last({OBSERVATION: boards.movedim(1, 3)}), found)


def test_a_columns_score_moves_with_it():
    boards, scorer = torch.randint(2, (5, 2, 6, 7), dtype=torch.int8), network((2, 6, 7), blocks=0)
    logits, moved = (scorer({OBSERVATION: each})[0] for each in (boards, boards.roll(2, 3)))
    torch.testing.assert_close(moved, logits.roll(2, 1))
    assert logits.std(1).min() > 0


@pytest.mark.parametrize(("shape", "actions"), [((2, 6, 7), 42), ((7,), 7)])
def test_other_spaces_are_refused(shape, actions):
    with pytest.raises(SparringError, match="an action for each of its columns"):
        network(shape, actions)
