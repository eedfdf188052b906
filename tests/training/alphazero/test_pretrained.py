"""Connect Four's `pretrained`, and its recipe."""

from pathlib import Path

import pytest

from envs.agents.loading import pretrained_folder
from evaluation.arena import play
from tests.training.alphazero.against_mcts import ENV, Match, play_match
from training import Learner


def test_the_recipe_can_carry_on_from_the_weights_that_it_made(tmp_path):
    recipe = Path(pretrained_folder(ENV), "train.toml")
    settings = Learner(config=recipe, init_from="pretrained", save_dir=tmp_path).settings
    assert settings.architecture == Learner(config=recipe, save_dir=tmp_path).settings.architecture


def test_the_policy_alone_beats_a_search_by_playouts():
    found = play("pretrained", ENV, 2, opponent="search+policy=none+budget=100")
    assert found.win_rate == 1


@pytest.mark.slow
def test_with_200_simulations_it_takes_nine_points_in_ten_from_open_spiels_1000():
    pytest.importorskip("pyspiel")
    assert play_match(Match())["points"] >= 0.9
