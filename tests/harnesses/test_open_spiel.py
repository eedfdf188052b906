import base64
import random
import struct

import pytest

from evaluation.arena import play
from harnesses import Client, HarnessError
from harnesses.servers.open_spiel import OpenSpielGame
from harnesses.smoke import smoke
from tests.harnesses.servers import needs_open_spiel, open_spiel

pytestmark = needs_open_spiel


def test_four_in_a_column_wins_connect_four():
    with Client(**open_spiel("connect_four")) as client:
        client.reset()
        for column in (3, 0, 3, 0, 3, 0):
            view = client.act(column)
        planes = struct.unpack("<126f", base64.b64decode(view.raw["observation"]["state"]))
        assert [planes[row * 7 + 3] for row in range(4)] == [1, 1, 1, 0]
        assert client.suggest("mcts") == 3
        view = client.act(3)
        assert (view.result, view.rewards) == ((1, -1), (1, -1))


@pytest.mark.parametrize("game", ["backgammon", "kuhn_poker", "goofspiel", "2048"])
def test_chance_hidden_cards_simultaneous_moves_and_one_seat_pass_the_smoke_test(game):
    report = smoke(10, **open_spiel(game, "--simulations", "2"))
    assert report.passed and not report.warnings, report.error


def test_chance_follows_the_seed_and_its_odds():
    game, rng = OpenSpielGame("pig(winscore=1000)", 2), random.Random(0)

    def first_roll(seed):
        game.reset(seed, {})
        game.act(0)
        return game.text()

    seeds = [rng.getrandbits(64) for _ in range(600)]
    rolls = [first_roll(seed) for seed in seeds]
    assert rolls[:20] == [first_roll(seed) for seed in seeds[:20]]
    assert len(set(rolls)) == 6 and all(60 < rolls.count(roll) < 140 for roll in set(rolls))


def test_a_bot_that_would_see_hidden_cards_is_not_offered():
    assert OpenSpielGame("kuhn_poker", 2).declare()["agents"] == []


def test_its_bot_beats_random_from_either_seat():
    results = play("mcts", "harness/Game-v0", 4, options=open_spiel("connect_four"))
    assert results.outcomes.tolist() == [1] * 4


def test_an_unknown_game_gets_the_nearest_name():
    with pytest.raises(HarnessError, match="Did you mean 'connect_four'"):
        Client(**open_spiel("connect4"))
