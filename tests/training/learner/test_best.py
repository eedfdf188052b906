"""What picks the best model, a graduate and a promotion, in a game with no chance."""

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv

from envs.sources import open_batch
from evaluation.arena import play
from tests.envs.exports import export_favouring
from tests.training.learner.toys import UPDATE, learner, metrics
from training import run as runs
from training.promote.gates import promote
from training.runs import checkpoints
from training.scoreboard import scoreboard

#: After two random turns the lead is -1 or less in 5 games of 16, and one turn cannot undo that.
BEST_AFTER_OPENING = 11 / 16
QUICK = {"policy_lr": 0.03, "verbose": 0, "eval_games": 128, "eval_every": 1000 * UPDATE}


class Race(ParallelEnv):
    """Each turn both stand still or take a step. Whoever is ahead at the end wins."""

    metadata, possible_agents = {"name": "race"}, ["left", "right"]

    def __init__(self, turns=3):
        self.turns = turns

    def observation_space(self, agent):
        return spaces.Box(0, 1, (1,), np.float32)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.lead, self.turn = list(self.possible_agents), 0, 0
        return dict.fromkeys(self.agents, np.ones(1, np.float32)), {}

    def step(self, actions):
        self.lead, self.turn = self.lead + int(actions["left"] - actions["right"]), self.turn + 1
        is_over = self.turn == self.turns
        paid, self.agents = float(np.sign(self.lead) * is_over), [] if is_over else self.agents
        seen, over = dict.fromkeys(actions, np.ones(1, np.float32)), dict.fromkeys(actions, is_over)
        return seen, {"left": paid, "right": -paid}, over, {}, {}


def still(observation, mask):
    return 0


def best_of(run):
    return checkpoints.verify(run / "best")


def test_one_game_played_again_and_again_makes_no_graduate(tmp_path):
    trained = learner(tmp_path, Race, opponent=still, target_win_rate=0.9, **QUICK)
    trained.learn(4 * UPDATE)
    assert play(tmp_path, Race, 16, opponent=still).win_rate == 1
    assert metrics(tmp_path)[-1]["eval/win_rate"] == pytest.approx(BEST_AFTER_OPENING, abs=0.12)
    assert not (tmp_path / "graduates").exists()
    table = scoreboard(trained.settings, {}, None)
    assert table["opening"] == 2
    assert table["win_rate"] == pytest.approx(BEST_AFTER_OPENING, abs=0.05)


def test_a_perfect_score_from_repeated_games_does_not_hold_the_best_place(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("evaluation.results.OPENING", 0)
        learner(tmp_path, Race, opponent=still, **QUICK).learn(4 * UPDATE)
    assert best_of(tmp_path)["score"] == 1
    learner(tmp_path, Race, opponent=still, **QUICK).learn(5 * UPDATE)
    assert best_of(tmp_path)["progress"]["steps"] == 5 * UPDATE


@pytest.mark.parametrize(("turns", "is_varied"), [(3, True), (2, False)])
def test_a_promotion_varies_games_that_repeat_unless_they_are_too_short(tmp_path, turns, is_varied):
    with open_batch(Race, 1, opponent=still) as batch:
        export_favouring(tmp_path / "runner", batch.spec, 1, 1, None)
    given = {"env": Race, "env_args": {"turns": turns}, "opponent": still, "baseline": still}
    report = promote(tmp_path / "runner", tmp_path / "live", 0, games=200, check_states=4, **given)
    wanted = [BEST_AFTER_OPENING, 5 / 16] if is_varied else [1, 0]
    assert report["checks"]["paired_evaluation"]["win_rates"] == pytest.approx(wanted, abs=0.1)
    assert report["promoted"]


def test_a_self_play_run_that_graduated_without_ratings_stays_finished(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(runs, "picks_by_rating", lambda settings: False)
        given = QUICK | {"eval_every": 4 * UPDATE, "target_win_rate": 0.6}
        learner(tmp_path, Race, opponent="self", **given).learn(100 * UPDATE)
    reopened = learner(tmp_path, Race, eval_games=128)
    assert reopened.finished and reopened.steps < 100 * UPDATE


def test_extending_a_run_does_not_give_the_best_place_to_a_weaker_policy(tmp_path):
    learner(tmp_path, Race, opponent="self", **QUICK).learn(6 * UPDATE)
    # This drives it back to even chances, which the untrained first rung cannot beat.
    learner(tmp_path, Race, ppo_ent_coef=100, **QUICK).learn(14 * UPDATE)
    assert metrics(tmp_path)[-1]["train/entropy"] == pytest.approx(np.log(2), abs=0.02)
    assert best_of(tmp_path)["progress"]["steps"] == 6 * UPDATE
