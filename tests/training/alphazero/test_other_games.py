"""AlphaZero on envs other than Connect Four."""

import functools

import numpy as np
import pytest
from pettingzoo.classic import tictactoe_v3

from envs.errors import SparringError
from tests.training.alphazero.test_algorithm import trainer_for
from tests.training.learner.toys import Pointing
from training import Learner

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


class Secretive(Pointing):
    def action_masks(self):
        return np.ones(self.choices, bool)

    def reset(self, *, seed=None, options=None):
        return 0 * super().reset(seed=seed)[0], {}


def test_an_env_that_cannot_be_searched_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(SparringError, match=r"AlphaZero needs a search.*resample_hidden.*PPO"):
        Learner(Secretive, algorithm="alphazero", save_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_it_learns_a_users_env_of_one_seat():
    sizes = {"n_envs": 8, "steps_per_update": 64, "ppo_batch_size": 16, "simulations": 4}
    with trainer_for(Pointing, **sizes) as trainer:
        for _ in range(10):
            trainer.iterate()
        cues = np.eye(4, dtype=np.float32)
        masks = np.roll(cues, 1, axis=1) == 0
        actions, _ = trainer.model.predict(cues, action_masks=masks, deterministic=True)
    assert actions.tolist() == [0, 1, 2, 3]


@pytest.mark.slow
@pytest.mark.parametrize("env", ["orbit/FourPlayer-v0", "civ/Duel-v0", "tank/Duel-v0"])
def test_the_search_moves_the_policy_of_a_long_game(env):
    with trainer_for(env, n_envs=4, steps_per_update=64, simulations=8) as trainer:
        collected, updated = trainer.iterate()
    assert collected.decisions == 64 and updated.figures()["search_kl"] > 1e-4


def has_line(cells):
    return any(cells.issuperset(line) for line in LINES)


@functools.cache
def moves_by_value(own, other):
    free = set(range(9)) - own - other
    return {cell: value_after(own | {cell}, other) for cell in free}


def value_after(own, other):
    return 1 if has_line(own) else -max(moves_by_value(other, own).values(), default=0)


def chance_of_losing(bot, own, other, is_mine):
    """Exactly, against a perfect player that breaks ties at random."""
    if has_line(own) or has_line(other) or len(own | other) == 9:
        return float(has_line(other))
    if is_mine:
        planes = np.array([[cell in own, cell in other] for cell in range(9)], np.int8)
        seen = {"observation": planes.reshape(3, 3, 2), "action_mask": 1 - planes.sum(1)}
        return chance_of_losing(bot, own | {int(bot(seen))}, other, False)
    values = moves_by_value(other, own)
    best = [cell for cell in values if values[cell] == max(values.values())]
    return np.mean([chance_of_losing(bot, own, other | {cell}, True) for cell in best])


@pytest.mark.slow
def test_by_default_its_policy_alone_holds_a_perfect_tic_tac_toe_player(tmp_path):
    Learner(tictactoe_v3.env, algorithm="alphazero", save_dir=tmp_path).learn()
    bot, empty = Learner.load_policy(tmp_path, greedy=True), frozenset()
    assert np.mean([chance_of_losing(bot, empty, empty, first) for first in (0, 1)]) <= 0.02
