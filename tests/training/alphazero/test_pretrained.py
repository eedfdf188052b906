"""Connect Four's `pretrained`, and its recipe."""

from pathlib import Path

import numpy as np
import pytest

from envs.agents.loading import pretrained_folder
from evaluation.arena import play
from tests.harnesses.servers import needs_open_spiel
from tests.training.alphazero.against_mcts import ENV, Match, play_match
from training import Learner
from training.initial import find_initial
from training.trainer import Trainer


def test_the_recipes_network_takes_the_weights_that_it_made(tmp_path):
    recipe = Path(pretrained_folder(ENV), "train.toml")
    with Trainer(Learner(config=recipe, save_dir=tmp_path, n_envs=2).settings) as trainer:
        trainer.start_from(find_initial({"env": ENV, "init_from": "pretrained"}, print))
        action, _ = trainer.model.predict(np.zeros((2, 6, 7), np.uint8), deterministic=True)
    assert action == 3  # The only first move that wins (Allis, 1988).


def test_the_policy_alone_beats_a_search_by_playouts():
    found = play("pretrained", ENV, 2, opponent="search+policy=none+budget=100")
    assert found.win_rate == 1


@pytest.mark.slow
@needs_open_spiel
def test_with_200_simulations_it_takes_nine_points_in_ten_from_open_spiels_1000():
    assert play_match(Match())["points"] >= 0.9
