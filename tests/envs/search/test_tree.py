"""The tree search from Python, on Connect Four, whose late positions a plain minimax can solve."""

import os
import signal
import subprocess
import sys
import threading
import time
from functools import cache

import numpy as np
import pytest

from envs.agents.loading import load_agent
from envs.errors import SparringError
from envs.masks import legal_pairs
from envs.registry import make_batch
from envs.search import Search, Settings, settings_for
from envs.spec import OBSERVATION

ENV = "connect_four/Duel-v0"
WEIGHTS = np.random.default_rng(0).integers(-9, 10, (84, 8))


def network(observations, masks):
    """Arbitrary, and in whole numbers, so that no row's answer depends on the others."""
    sums = observations[OBSERVATION].reshape(len(masks), -1) @ WEIGHTS
    return sums[:, :7] / 32, np.tanh(sums[:, 7] / 64)


def after_random_moves(slots, moves, first_seed=0, **options):
    batch = make_batch(ENV, slots, **options)
    batch.reset(None, np.arange(slots) + first_seed)
    for _ in range(moves):
        batch.step(batch.agent_actions("random"), ~batch.buffers.ended)
    return batch


def searched(batch, evaluate=network, **settings):
    search = Search(batch, settings_for(ENV, batch, evaluate is not None, **settings))
    return search.run(*batch.buffers.acting.nonzero(), evaluate)


def assert_same(one, other, rows=slice(None)):
    for name, array in one.arrays(rows).items():
        assert np.array_equal(array, getattr(other, name)), name


@cache
def worth(own, other, column):
    """Of a move, by minimax. A side is a frozenset of (row from the top, column)."""
    row = max(row for row in range(6) if (row, column) not in own | other)
    own |= {(row, column)}
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        marks = (" x"[(row + far * down, column + far * right) in own] for far in range(-3, 4))
        if "xxxx" in "".join(marks):
            return 1
    replies = [worth(other, own, each) for each in range(7) if (0, each) not in own | other]
    return -max(replies, default=0)


@pytest.mark.parametrize("evaluate", [network, None])
def test_it_finds_the_value_and_a_best_move_of_solved_positions(evaluate):
    batch = after_random_moves(500, 33)
    slots, seats = batch.buffers.acting.nonzero()
    found, results = searched(batch, evaluate, simulations=5000, walks=4), set()
    for row, planes in enumerate(batch.buffers.observations[OBSERVATION][slots, seats]):
        own, other = (frozenset(map(tuple, np.argwhere(plane).tolist())) for plane in planes)
        exact = {move: worth(own, other, move) for move in found.moves[row, : found.counts[row], 0]}
        if len(exact) > 1:
            assert exact[found.actions[row, 0]] == max(exact.values())
            assert found.values[row] == pytest.approx(max(exact.values()), abs=0.1)
            results.add(max(exact.values()))
    assert results >= {-1, 1}


def test_the_main_line_can_be_played_and_the_policy_adds_up():
    batch = after_random_moves(1, 6)
    found = searched(batch, simulations=3000)
    assert 2990 <= found.visits.sum() <= 3000 and len(found.line(0)) > 3
    assert found.flat_policy()[0] == pytest.approx(found.policy[0]) and found.policy.sum() > 0.999
    assert found.line(0)[0] == (0, found.actions[0].tolist())
    for seat, action in found.line(0):
        assert batch.buffers.acting[0, seat]
        batch.step(np.full((1, 2), action[0]))


def test_with_no_values_noise_samples_the_policy_and_without_noise_it_is_greedy():
    chances = np.array([0.4, 0.25, 0.15, 0.1, 0.05, 0.03, 0.02])
    batch = after_random_moves(4000, 0)

    def played(noise):
        search = Search(batch, Settings(simulations=4, noise=noise))
        answer = lambda _, masks: (np.log([chances] * len(masks)), np.zeros(len(masks)))  # noqa: E731
        found = search.run(*batch.buffers.acting.nonzero(), answer, np.arange(4000))
        return np.bincount(found.actions[:, 0], minlength=7) / 4000

    assert played(1) == pytest.approx(chances, abs=0.025)
    assert played(0)[0] == 1


@pytest.mark.parametrize("evaluate", [network, None])
def test_a_result_depends_on_neither_threads_nor_other_slots(evaluate):
    settings = {"simulations": 100, "walks": 4, "noise": 1}
    alone = searched(after_random_moves(2, 6), evaluate, **settings)
    assert_same(
        searched(after_random_moves(40, 6, threads=3), evaluate, **settings), alone, slice(2)
    )


def test_games_that_would_not_fit_in_memory_together_wait_their_turn():
    counts, settings = [], {"simulations": 20, "depth": 4096, "memory_mb": 300}
    ask = lambda seen, masks: counts.append(len(masks)) or network(seen, masks)  # noqa: E731
    together = searched(after_random_moves(8, 4), ask, **settings)
    assert max(counts) == 3
    assert_same(together, searched(after_random_moves(2, 4, 6), **settings), slice(6, 8))


def test_scores_of_the_legal_actions_alone_give_the_same_result():
    def sparse(observations, masks):
        scores, values = network(observations, masks)
        return scores[legal_pairs(masks)], values

    batch = after_random_moves(30, 20)
    assert_same(searched(batch, sparse, walks=4), searched(batch, walks=4))


def test_one_game_asks_about_many_leaves_at_once():
    counts = []
    ask = lambda seen, masks: counts.append(len(masks)) or network(seen, masks)  # noqa: E731
    searched(after_random_moves(1, 2), ask, simulations=2000, walks=32)
    assert max(counts) == 32 and np.mean(counts) > 16


def test_a_tree_is_kept_within_a_game_and_not_into_the_next():
    batch, first = after_random_moves(1, 0), np.zeros(1, int)
    search = Search(batch, settings_for(ENV, batch, simulations=500, keep=True))
    opening = search.run(first, first, network)
    for _, action in opening.line(0)[:2]:
        batch.step(np.full((1, 2), action[0]))
    assert search.run(first, first, network).visits.sum() > 520
    for _ in range(2):
        batch.reset(None, first)
        assert_same(search.run(first, first, network), opening)


def test_rewards_are_paid_by_the_weights_asked_for_and_discounted_for_each_move():
    batch = make_batch(ENV, 1, line=2, reward={"win": 5})
    batch.reset()
    # With two in a row to win, the first seat wins with its second move.
    for reward, discount, expected in ((None, 0.5, 2.5), ({}, 0.5, 0.5), ({"win": 3}, 1, 3)):
        found = searched(batch, simulations=3000, backup="best", reward=reward, discount=discount)
        assert found.values == pytest.approx([expected], rel=0.01)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_reward_function_is_paid_and_its_faults_reach_the_caller(threads):
    def opened(reward):
        return after_random_moves(4, 0, line=2, reward=reward, threads=threads)

    # The first seat wins with its second move, whatever the other does.
    found = searched(opened(lambda terms: 9 * max(terms["win"], 0)), simulations=1000, discount=0.5)
    assert found.values == pytest.approx([4.5] * 4, rel=0.15)
    with pytest.raises(KeyError, match="wins"):
        searched(opened(lambda terms: terms["wins"]))
    with pytest.raises(SparringError, match="reward function's result is None"):
        searched(opened(lambda terms: None))


def test_a_script_in_the_other_seat_is_taken_at_its_word():
    batch = after_random_moves(1, 0)
    search = Search(batch, Settings(simulations=400, rivals="heuristic", spread=2, keep=True))
    while not batch.buffers.ended[0]:
        line = search.run([0], [0], network).line(0)
        assert {seat for seat, _ in line} == {0}
        batch.step(np.full((1, 2), line[0][1]))
        batch.step(batch.agent_actions("heuristic"), ~batch.buffers.ended)
    assert batch.buffers.outcomes[0, 0] == 1


def test_it_survives_a_network_that_fails():
    batch = after_random_moves(3, 4)
    rows, calls = batch.buffers.acting.nonzero(), iter(range(5))
    search = Search(batch, settings_for(ENV, batch, keep=True, walks=4))
    with pytest.raises(StopIteration):
        search.run(*rows, lambda *leaves: (next(calls), network(*leaves))[1])
    with pytest.raises(SparringError, match="No search is under way"):
        search.run(*rows, lambda *leaves: (search.forget(), network(*leaves))[1])
    assert_same(search.run(*rows, network), searched(batch, keep=True, walks=4))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda scores, values: (scores[:, :6], values), "Give each a value, and 7 scores"),
        (lambda scores, values: (scores, values[:0]), "0 values"),
        (lambda scores, values: (scores * np.nan, values), "scores are not finite"),
        (lambda scores, values: (scores, values + np.inf), "values are not finite"),
    ],
)
def test_a_bad_answer_is_named(spoil, message):
    with pytest.raises(SparringError, match=message):
        searched(after_random_moves(2, 0), lambda *leaves: spoil(*network(*leaves)))


def test_extreme_answers_and_scribbled_masks_still_give_a_legal_move():
    def wild(observations, masks):
        scores, values = network(observations, masks)
        masks[...] = 255
        return np.where(scores > 0, 3e38, -np.inf), np.sign(values) * 3e38

    batch = after_random_moves(60, 25)
    slots, seats = batch.buffers.acting.nonzero()
    columns = searched(batch, wild, spread=0).actions[:, 0]
    assert (batch.buffers.masks[slots, seats, 0] >> columns & 1).all()


@pytest.mark.parametrize(
    ("slots", "seats", "message"),
    [
        ([2], [0], "2 slots of 2 seats"),
        ([0], [-1], "2 slots of 2 seats"),
        ([0], [1], "Seat 1 has no move to make in slot 0"),
        ([0, 1], [0], "seats has shape"),
        ([0.5], [0], "Pass integers"),
    ],
)
def test_a_bad_row_is_named(slots, seats, message):
    with pytest.raises(SparringError, match=message):
        Search(after_random_moves(2, 0)).run(slots, seats)


@pytest.mark.parametrize(
    "bad",
    [
        {"walks": 0},
        {"discount": 1.5},
        {"noise": float("nan")},
        {"spread": "wide"},
        {"keep": "maybe"},
        {"backup": "max"},
        {"rivals": "nobody"},
        {"memory_mb": 10**6},
    ],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(SparringError, match=next(iter(bad))):
        searched(after_random_moves(1, 0), **bad)


def test_a_batchs_own_search_is_the_agent_with_no_policy():
    batch = after_random_moves(8, 4)
    slots, seats = batch.buffers.acting.nonzero()
    found = load_agent("search+policy=none+budget=40", env=ENV).search(batch, slots, seats)
    assert np.array_equal(batch.search_actions(40)[slots, seats], found.actions)


@pytest.mark.skipif(sys.platform == "win32", reason="It has no POSIX signals")
def test_ctrl_c_ends_a_search_that_would_take_minutes():
    batch, started = after_random_moves(200, 0), time.process_time()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            batch.search_actions(1_000_000)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert time.process_time() - started < 10


GROWTH = """
import resource
from envs.registry import make_batch
from envs.search import Search, settings_for
batch = make_batch("connect_four/Duel-v0", 1)
batch.reset()
search = Search(batch, settings_for(None, batch, False, simulations=400_000, memory_mb=8))
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
visits = search.run([0], [0]).visits.sum()
print(visits, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux counts memory in kilobytes")
def test_a_huge_budget_keeps_to_its_memory():
    done = subprocess.run([sys.executable, "-c", GROWTH], capture_output=True, check=True)
    visits, kilobytes = map(int, done.stdout.split())
    assert visits > 399_000 and kilobytes < 9 * 1024
