import numpy as np
import pytest
import torch
from gymnasium import spaces

from envs.errors import SparringError
from envs.spec import OBSERVATION, Spec
from training.networks import columns
from training.networks.build import build_network
from training.networks.kernels import plain_torch
from training.networks.settings import NetworkSettings


def network(shape, actions=7, high=1):
    spec = Spec(spaces.Box(0, high, shape, np.int8), spaces.Discrete(actions))
    return build_network(spec, NetworkSettings("columns", 24, 2, 8))


def test_the_kernels_agree_with_torch_and_the_channels_may_come_last():
    first, last = network((2, 6, 7)), network((6, 7, 2))
    boards = (torch.rand(5, 2, 6, 7, generator=torch.manual_seed(0)) < 0.3).to(torch.int8)
    found = first({OBSERVATION: boards})
    with plain_torch():
        torch.testing.assert_close(last({OBSERVATION: boards.movedim(1, 3)}), found)


def test_a_board_of_six_by_seven_has_69_runs_of_four():
    runs = columns.straight_runs(6, 7)
    assert len(runs.unique(dim=0)) == len(runs) == 69 and (runs.sum((1, 2)) == 4).all()


def test_a_tile_sees_three_in_a_row_unless_the_other_side_blocks_it(monkeypatch):
    seen, encode = [], columns.encode_tiles
    monkeypatch.setattr(
        columns, "encode_tiles", lambda planes, *rest: seen.append(planes) or encode(planes, *rest)
    )
    board = torch.zeros(1, 2, 6, 7, dtype=torch.int8)
    board[0, 0, 5, 1:4] = board[0, 1, 5, 0] = 1
    network((2, 6, 7))({OBSERVATION: board})
    own, others = seen[0][0, 4], seen[0][0, 7]
    assert own.nonzero().tolist() == [[column, 5] for column in (1, 2, 3, 4)]
    assert not others.any()


@pytest.mark.parametrize(
    "spaces", [((2, 6, 7), 42), ((7,), 7), ((2, 6, 7), 7, 9), ((2, 3, 3), 3), ((2, 99, 99), 99)]
)
def test_other_spaces_are_refused(spaces):
    with pytest.raises(SparringError, match="The architecture columns needs"):
        network(*spaces)
