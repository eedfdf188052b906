from dataclasses import replace

import numpy as np
import pytest

from envs.adapters.batch import PythonBatch
from envs.agents.bots import RandomBot
from envs.buffers import Buffers
from envs.errors import SparringError
from envs.sources import open_batch
from envs.wrappers import Opponents, SkipForced, WaitForBackend
from tests.envs.toys import (
    Corridor,
    Nim,
    Pennies,
    SlowTower,
    Tower,
    assert_same_play,
    everywhere,
    perfect_nim,
    random_play,
    seeds_from,
)


def sticks(batch):
    return batch.buffers.observations["observation"][:, 0].argmax(axis=1).tolist()


def test_forced_moves_are_played_counted_and_paid():
    batch = open_batch(Corridor, 2, skip_forced=True)
    batch.reset()
    batch.step(np.array([2, 1]))
    assert batch.buffers.observations["observation"][:, 0, 0].tolist() == [4, 1]
    assert batch.buffers.elapsed.tolist() == [3, 1]
    assert batch.buffers.rewards[:, 0].tolist() == [4, 1]


def test_forced_moves_after_a_reset_are_paid_with_the_first_decision():
    batch = open_batch(Corridor, 1, skip_forced=True)
    batch.reset(options={"cell": 2})
    assert batch.buffers.observations["observation"][0, 0, 0] == 4
    batch.step(everywhere(batch, 1))
    assert (batch.buffers.rewards[0, 0], batch.buffers.elapsed[0]) == (3, 1)


def test_seats_alternate_by_seed_and_then_by_game():
    batch = open_batch(lambda: Nim(4), 2, opponent=lambda observation, mask: 1)
    batch.reset(seeds=seeds_from(0, 2))
    assert sticks(batch) == [4, 3]
    batch.step(everywhere(batch, 1))
    assert batch.buffers.outcomes[:, 0].tolist() == [0, -1]
    batch.step(everywhere(batch, 0), np.array([True, False]))
    assert batch.buffers.rewards[:, 0].tolist() == [1, -1]
    batch.reset()
    assert sticks(batch) == [3, 4]


def test_a_game_that_ends_before_our_first_move_still_counts():
    batch = open_batch(lambda: Nim(2), 1, opponent=perfect_nim, skip_forced=False)
    batch.reset(seeds=seeds_from(1, 1))
    out = batch.buffers
    assert out.acting[0, 0] and not out.ended[0] and out.masks.tolist() == [[[1]]]
    batch.step(everywhere(batch, 0))
    assert out.terminated[0] and (out.rewards[0, 0], out.outcomes[0, 0]) == (-1, -1)


@pytest.mark.parametrize(("real_time", "elapsed"), [(False, [1, 1]), (True, [2, 2])])
def test_an_opponents_move_takes_time_only_in_a_real_time_game(real_time, elapsed):
    inner = PythonBatch(lambda: Nim(20), 2, None)
    inner.spec = replace(inner.spec, real_time=real_time)
    batch = Opponents(inner, RandomBot())
    batch.reset(seeds=seeds_from(0, 2))
    for _ in range(3):
        batch.step(everywhere(batch, 0))
        assert batch.buffers.elapsed.tolist() == elapsed


def test_an_opponent_moves_at_once_with_us_and_sees_its_own_seat():
    batch = open_batch(Pennies, 2, opponent=lambda observation, mask: int(observation[1]))
    batch.reset(seeds=seeds_from(0, 2))
    batch.step(everywhere(batch, 1))
    assert batch.buffers.rewards[:, 0].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("action", "message"), [(7, "gave 7.*outside"), (None, "gave None"), (1.0, "whole numbers")]
)
def test_an_opponent_that_returns_no_action_is_named(action, message):
    batch = open_batch(Nim, 1, opponent=lambda observation, mask: action)
    with pytest.raises(SparringError, match=message):
        batch.reset(seeds=seeds_from(1, 1))


def test_a_random_opponent_plays_a_seed_the_same_in_any_slot():
    def games(first, slots):
        batch = open_batch(lambda: Nim(30), slots)
        batch.reset(seeds=seeds_from(first, slots))
        for _ in range(6):
            batch.step(everywhere(batch, 0))
        return sticks(batch)

    together = games(0, 12)
    assert together == [games(seed, 1)[0] for seed in range(12)]
    assert len(set(together)) > 2


def test_a_wrapper_writes_into_the_callers_buffers():
    batch = open_batch(Nim, 2, skip_forced=True)
    mine = Buffers.allocate(batch.spec, 2)
    batch.use_buffers(mine)
    batch.reset(seeds=seeds_from(0, 2))
    assert mine.observations["observation"][0, 0].argmax() == 7


def test_a_wrapper_restores_its_state_or_changes_nothing():
    first, second = SkipForced(Tower(3)), SkipForced(Tower(3))
    *_, out = random_play(first, 5)
    with pytest.raises(SparringError, match="damaged"):
        second.set_state(first.get_state()[:-9])
    with pytest.raises(SparringError, match="another env's"):
        SkipForced(Tower(2)).set_state(first.get_state())
    assert not second.buffers.acting.any()
    second.set_state(first.get_state())
    for batch in (first, second):
        batch.step(everywhere(batch, 1))
    for name, array in out.arrays().items():
        assert np.array_equal(array, second.buffers.arrays()[name]), name


def test_waiting_for_a_slow_backend_changes_no_result():
    assert_same_play(WaitForBackend(SkipForced(SlowTower(3))), SkipForced(Tower(3)), 20)
