"""Games in which nothing is random, and the random openings that make them differ."""

import numpy as np
import pytest
from pettingzoo.classic.tictactoe import tictactoe

from envs.errors import SparringError
from evaluation.arena import play
from evaluation.display import Note
from evaluation.report import evaluate
from evaluation.round_robin import play_tournament

ENV = "connect_four/Duel-v0"


def leftmost(observation, mask):
    return int(mask.argmax())


def notes(report):
    return [part for part in report.parts() if isinstance(part, Note)]


def test_two_games_played_again_and_again_count_as_two():
    report = evaluate("heuristic", ENV, 600, opponent=leftmost, rival=leftmost, show_progress=False)
    # Wilson's interval for two wins in two games.
    assert report["ci95"] == pytest.approx([0.3424, 1], abs=1e-4)
    assert (report["wins"], report["distinct_games"], report["score_ci95"]) == (600, 2, None)
    assert not report["compare"]["significant"] and "--opening 2" in str(notes(report))


def test_a_tournament_of_such_games_claims_no_more():
    report = play_tournament(["heuristic", leftmost], ENV, 40, show_progress=False)
    best = report["standings"][0]
    assert best["ci95"] == pytest.approx([0.3424, 1], abs=1e-4) and best["elo_ci95"][0] < 0
    assert len(notes(report)) == 1
    varied = play_tournament(["heuristic", leftmost], ENV, 40, opening=2, show_progress=False)
    assert varied["standings"][0]["elo_ci95"][0] > 0 and not notes(varied)


def test_games_of_chance_all_count_though_many_are_the_same():
    results = play(leftmost, ENV, 200, opponent="random", options={"line": 2})
    assert "distinct_games" not in results.summary()


@pytest.mark.parametrize(("opponent", "distinct"), [("heuristic", 2), ("random", None)])
def test_games_played_in_parts_are_counted_as_a_whole(opponent, distinct):
    first, *later = (
        play("heuristic", ENV, 12, opponent=opponent, part=slice(at, at + 2))
        for at in range(0, 12, 2)
    )
    assert first.followed_by(later).summary().get("distinct_games") == distinct


@pytest.mark.parametrize("env", [ENV, tictactoe.env])
def test_an_opening_follows_from_the_games_seed_and_is_paid(env):
    def games(count, **how):
        return play(leftmost, env, count, opponent=leftmost, opening=8, **how)

    results = games(40)
    assert results.distinct is None and np.array_equal(results.returns, results.outcomes)
    assert np.array_equal(games(40, part=slice(30, 40)).moves, results.moves[30:])


def test_a_game_for_one_has_no_opening():
    with pytest.raises(SparringError, match="one seat"):
        play("random", "CartPole-v1", 1, opening=2)
