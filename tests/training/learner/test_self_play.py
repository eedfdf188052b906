"""Self-play with its default regularisation, in games whose answers are known."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium import spaces
from pettingzoo import ParallelEnv

from evaluation import load_agent
from evaluation.report import evaluate
from tests.training.learner import solved
from tests.training.learner.toys import UPDATE, learner, metrics, newest, tensors
from training import Learner, validation
from training.league import League
from training.rating import Rating, judge
from training.runs import checkpoints
from training.settings.layers import resolve
from training.settings.schema import Settings

#: Rock, paper, scissors, where rock's win pays double. Its equilibrium is (1/4, 1/2, 1/4).
PAYOFFS = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]])
SEEN = np.ones(1, np.float32)


class Throws(ParallelEnv):
    metadata, possible_agents = {"name": "throws"}, ["left", "right"]

    def observation_space(self, agent):
        return spaces.Box(0, 1, (1,), np.float32)

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return dict.fromkeys(self.agents, SEEN), {}

    def step(self, actions):
        paid, self.agents = float(PAYOFFS[actions["left"], actions["right"]]), []
        seen, over = dict.fromkeys(actions, SEEN), dict.fromkeys(actions, True)
        return seen, {"left": paid, "right": -paid}, over, {}, {}


@pytest.fixture(scope="module")
def thrown(tmp_path_factory):
    folder = tmp_path_factory.mktemp("thrown")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARRING_CONFIG_DIR", str(folder / "config"))
        quick = {"n_envs": 64, "steps_per_update": 512, "policy_lr": "30%:8e-3,100%:0"}
        quick |= {"eval_games": 16, "eval_every": 20_000, "threads": 1}
        return Learner(Throws, opponent="self", save_dir=folder / "run", **quick).learn(50_000)


def test_it_finds_a_mixed_equilibrium_and_its_bot_mixes_unless_told_not_to(thrown):
    run = thrown.settings.save_dir
    (mixed,) = solved.chances(run, {"observation": SEEN[None]}, np.ones((1, 3), np.bool_))
    # Even chances can be exploited for 1/3 a game.
    assert (PAYOFFS @ mixed).max() < 0.15
    usual, greedy = load_agent(run, seed=0), load_agent(run, greedy=True)
    assert {usual(SEEN) for _ in range(50)} == {0, 1, 2}
    assert {greedy(SEEN) for _ in range(50)} == {1}
    assert evaluate(run, Throws, 2, show_progress=False)["greedy"] is False


def test_the_best_model_goes_by_its_rating_and_random_is_never_played(thrown):
    rows = [row for row in thrown.metrics if "rating/elo" in row]
    assert not [key for row in thrown.metrics for key in row if key.endswith("/random")]
    best = checkpoints.verify(Path(thrown.settings.save_dir, "best"))
    assert (best["score"], best["progress"]["steps"]) == (rows[-1]["rating/elo"], thrown.steps)
    for group in ("rating", "game"):
        assert sum(rows[-1][f"{group}/{kind}_rate"] for kind in ("win", "draw", "loss")) == 1
    # Two players at the equilibrium draw 1/16 + 1/4 + 1/16 of their games.
    drawn = np.mean([row["draw_rate_against/self"] for row in thrown.metrics[-10:]])
    assert drawn == pytest.approx(3 / 8, abs=0.04)


def test_the_plot_shows_the_rating_with_wins_draws_and_losses(thrown):
    pytest.importorskip("matplotlib")
    rating, games, _ = thrown.plot().axes
    elos = [row["rating/elo"] for row in thrown.metrics if "rating/elo" in row]
    assert list(rating.lines[0].get_ydata()) == elos
    assert [line.get_label() for line in games.lines] == ["won", "drawn", "lost"]


@pytest.mark.parametrize(
    ("elo", "is_beaten", "replaces"), [(-500, True, False), (-500, False, True), (500, True, True)]
)
def test_a_lower_rating_loses_only_if_an_earlier_policy_clearly_wins(
    thrown, tmp_path, monkeypatch, elo, is_beaten, replaces
):
    run, rate = shutil.copytree(thrown.settings.save_dir, tmp_path / "run"), validation.rate
    monkeypatch.setattr(validation, "rate", lambda *a: Rating(elo, 9, is_beaten, rate(*a).results))
    later = Learner(Throws, save_dir=run, threads=1).learn(thrown.steps + 1)
    kept = checkpoints.verify(run / "best")["progress"]["steps"]
    assert kept == (later.steps if replaces else thrown.steps)


def test_a_rating_is_elos_and_counts_each_game_by_its_stake():
    # Three points in four are 191 Elo.
    leads = np.tile([2.0, 2.0, 2.0, 0.0, 0.0, -2.0, 2.0, 2.0], 500).reshape(1, -1, 2)
    assert judge(leads, np.array([100]))[::2] == (pytest.approx(291, abs=1), False)
    assert judge(-leads, np.array([100]))[::2] == (pytest.approx(-91, abs=1), True)
    # It loses three hands in four, and no chips.
    leads = np.tile([-1.0, -1.0, -1.0, 3.0], 500).reshape(1, -1, 2)
    assert judge(leads, np.array([100]))[::2] == (pytest.approx(100), False)


def test_luck_seldom_counts_as_being_beaten():
    rng = np.random.default_rng(0)
    verdicts = [judge(rng.normal(size=(4, 64, 2)), np.zeros(4))[2] for _ in range(300)]
    assert np.mean(verdicts) < 0.06


def test_the_ladder_spans_the_run_and_keeps_its_strongest_rung():
    league = League(Settings(opponent="self"))
    league.start(torch.nn.Linear(1, 1))
    for steps in range(1, 100):
        league.climb(steps, {3: 300, 70: 310}.get(steps, 100), margin=20)
    rungs = [(rung.record.steps, elo) for rung, elo in league.ladder]
    assert rungs == [(3, 300), (24, 100), (48, 100), (96, 100)]


def test_the_average_weighs_late_weights_the_most():
    league = League(Settings(opponent="self", ppo_kl_coef=1, steps_per_update=1))
    league.opponent(), league.start(network := torch.nn.Linear(1, 1))
    for steps in range(1, 601):
        torch.nn.init.constant_(network.weight, steps)
        league.advance(steps)
    assert league.places()["average"].network.weight.item() == pytest.approx(500, abs=4)


@pytest.mark.parametrize(
    "env", ["connect_four/Duel-v0", pytest.param("tank/Melee-v0", marks=pytest.mark.slow)]
)
def test_a_resumed_run_ends_with_the_bits_of_an_unbroken_one(tmp_path, env):
    settings = {"opponent": "self:4,random:1", "architecture": "mlp", "ppo_kl_coef": 0.5}
    settings |= {"snapshot_every": UPDATE, "checkpoint_every": 5 * UPDATE, "eval_games": 4}
    settings |= {"total_steps": 10 * UPDATE, "eval_every": 3 * UPDATE, "ppo_barrier_coef": 0.05}
    learner(whole := tmp_path / "whole", env, **settings).learn()
    broken = shutil.copytree(whole, tmp_path / "broken")
    Learner(save_dir=broken, rollback=5 * UPDATE, threads=1).learn()
    assert (broken / "set_aside").exists()
    saved = tensors(newest(whole))
    assert {"batch.0.held.masks", "league.average.policy.bias"} <= saved.keys()
    assert saved == tensors(newest(broken))
    assert metrics(whole)[-1]["rating/elo"] == metrics(broken)[-1]["rating/elo"]


def test_the_defaults_leave_tuned_presets_and_stored_runs_as_they_were():
    def barrier(given, stored=None):
        return resolve({"env": "connect_four/Duel-v0"} | given, stored).ppo_barrier_coef

    assert barrier({"opponent": "self"}) and barrier({"opponent": "self:4,random:1"})
    assert not barrier({"opponent": "self:1,random:4"})
    assert not barrier({"opponent": "self", "stock": True})
    assert not barrier({"opponent": "self", "env": "orbit/Duel-v0"})
    released = resolve({}, {"env": "connect_four/Duel-v0", "opponent": "self", "preset": "fast"})
    assert (released.snapshot_share, released.ppo_barrier_coef, released.ppo_kl_coef) == (1, 0, 0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_it_all_but_never_loses_at_tic_tac_toe(tmp_path, seed):
    game = pytest.importorskip("pettingzoo.classic.tictactoe_v3")
    Learner(game.env, opponent="self", save_dir=tmp_path, seed=seed).learn("700k")
    for folder in (tmp_path / "best", newest(tmp_path)):
        losses = solved.tic_tac_toe_losses(folder)
        assert max(*losses["sampled"], *losses["greedy"]) <= 0.02


@pytest.mark.slow
def test_it_is_hard_to_exploit_in_leduc_poker(tmp_path):
    pytest.importorskip("pyspiel")
    Learner(**solved.open_spiel("leduc_poker"), opponent="self", save_dir=tmp_path).learn("20M")
    for folder in (tmp_path / "best", newest(tmp_path)):
        assert solved.exploitability(folder, "leduc_poker") <= 0.2
