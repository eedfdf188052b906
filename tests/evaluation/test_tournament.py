import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from envs.errors import SparringError
from envs.registry import make_batch
from evaluation import report
from evaluation.round_robin import elo_ratings, play_tournament
from evaluation.tournament import main
from evaluation.tournament_plot import plot_tournament
from tests.envs.exports import export_favouring

DUEL = "orbit/Duel-v0"


def test_ten_wins_to_one_is_400_elo():
    ratings, margins = elo_ratings(np.array([[0, 99.75], [0, 0]]), np.array([[0, 109.5], [0, 0]]))
    assert ratings == pytest.approx([200, -200])
    # Half of the difference, whose variance in logits is 1/100 + 1/10.
    assert margins == pytest.approx(1.96 * 400 / np.log(10) * np.sqrt(0.11) / 2, rel=1e-3)


@given(arrays(np.float64, (4, 4), elements=st.sampled_from([0, 1, 7, 100_000])))
def test_ratings_predict_each_agents_own_points(points):
    np.fill_diagonal(points, 0)
    points += 1 - np.eye(4)
    ratings, margins = elo_ratings(points / 2, (points + points.T) / 2)
    counted = points + 0.5 * (1 - np.eye(4))
    chances = 1 / (1 + 10 ** ((ratings[None] - ratings[:, None]) / 400))
    assert ((counted + counted.T) * chances).sum(1) == pytest.approx(counted.sum(1), rel=1e-5)
    assert ratings.sum() == pytest.approx(0, abs=1e-4) and (margins > 0).all()


def test_half_the_games_against_four_copies_is_four_times_their_strength():
    ratings, _ = elo_ratings(np.array([[0, 5e5], [0, 0]]), np.array([[0, 1e6], [0, 0]]), seats=5)
    assert ratings[0] - ratings[1] == pytest.approx(400 * np.log10(4), abs=0.01)


@pytest.mark.parametrize(
    ("env", "met"),
    [
        (DUEL, {("noop", "bar"), ("idle", "bar"), ("bar", "noop"), ("bar", "idle")}),
        ("orbit/FourPlayer-v0", {("noop", "bar"), ("idle", "bar")}),
    ],
)
def test_named_entrants_meet_only_the_chosen_opponents(env, met, capsys):
    main(["noop", "idle=noop", "bar=starter", "--env", env, "--episodes", "2", "--against", "bar"])
    report = json.loads(capsys.readouterr().out)
    assert {(each["agent"], each["opponent"]) for each in report["pairs"]} == met
    best, second, third = report["standings"]
    assert best["agent"] == "bar" and second["elo"] == pytest.approx(third["elo"])
    with pytest.raises(SparringError, match="Did you mean 'bar'"):
        play_tournament({"bar": "starter", "idle": "noop"}, env, against=["barr"])


def test_the_command_ranks_the_agents_and_draws_them(tmp_path, capsys):
    plot, saved = tmp_path / "new" / "table.png", tmp_path / "table.json"
    flags = ["--env", DUEL, "--episodes", "6", "--plot", str(plot), "--output", str(saved)]
    assert main(["noop", "heuristic", "starter", *flags]) == 0
    out, err = capsys.readouterr()
    report = json.loads(out)
    assert [each["agent"] for each in report["standings"]] == ["heuristic", "starter", "noop"]
    assert report == json.loads(saved.read_text()) and "1. heuristic" in err
    pairs = {(each["agent"], each["opponent"]): each for each in report["pairs"]}
    for (a, b), pair in pairs.items():
        assert (pair["episodes"], pair["wins"]) == (6, pairs[b, a]["losses"])
    assert plot.read_bytes().startswith(b"\x89PNG")

    report["standings"][0]["agent"] = name = r"$\oops$"
    report["pairs"] = [each for each in report["pairs"] if "heuristic" not in each.values()]
    assert name in plot_tournament(report, plot).axes[0].get_yticklabels()[0].get_text()


@pytest.mark.parametrize("name", ["a.png", "a.svg", "a.pdf"])
def test_a_plot_replaces_a_plot_but_no_other_file(tmp_path, name):
    plot = tmp_path / name
    words = ["noop", "starter", "--env", DUEL, "--episodes", "2", "--plot", str(plot)]
    assert main(words) == main(words) == 0
    plot.write_bytes(b"a holiday photo")
    with pytest.raises(SparringError, match="is no tournament's plot"):
        main(words)
    assert plot.read_bytes() == b"a holiday photo"


def test_a_file_that_raises_loses_its_games_by_name(tmp_path):
    pytest.importorskip("kaggle_environments")
    (broken := tmp_path / "main.py").write_text("def agent(observation):\n    return 1 / 0\n")
    report = play_tournament([broken, "noop"], episodes=2)
    assert report["standings"][0]["agent"] == "noop" and report["standings"][0]["wins"] == 2
    assert [each["by"] for each in report["forfeits"]] == [str(broken)] * 2


def test_among_four_seats_each_plays_alone_against_the_others_copies():
    report = play_tournament(["noop", "greedy"], "orbit/FourPlayer-v0", 4)
    assert [(each["agent"], each["wins"]) for each in report["pairs"]] == [
        ("greedy", 2),
        ("noop", 0),
    ]


@pytest.mark.parametrize(
    ("agents", "env", "message"),
    [
        (["noop"], DUEL, "two or more"),
        (["noop", "noop"], DUEL, "two or more"),
        (["noop", "starter"], None, "Add --env"),
        (["random", "heuristic"], "slay/Combat-v2", "one seat"),
        (["noop", "strater"], DUEL, "Did you mean 'starter'"),
    ],
)
def test_a_tournament_that_cannot_be_played_says_why(agents, env, message):
    with pytest.raises(SparringError, match=message):
        play_tournament(agents, env)


def test_it_is_played_with_the_options_that_its_models_share(tmp_path):
    env = "connect_four/Duel-v0"
    spec = make_batch(env, 1).spec
    export_favouring(tmp_path / "a", spec, 0, env_id=env, options={"line": 2, "max_decisions": 30})
    export_favouring(tmp_path / "b", spec, 6, env_id=env, options={"line": 2, "max_decisions": 1})
    models = [tmp_path / "a", tmp_path / "b"]
    assert play_tournament(models, episodes=2)["options"] == {"line": 2}
    assert play_tournament(models, episodes=2, options={"line": 3})["options"] == {"line": 3}


def test_a_report_says_that_a_named_policy_samples():
    battle = {"env": "tank/Duel-v1", "episodes": 1, "show_progress": False}
    battle["options"] = {"rounds": 1, "max_decisions": 5}
    assert not play_tournament(["pretrained", "walls"], **battle)["greedy"]
    assert not report.evaluate("pretrained", opponent="walls", **battle)["greedy"]
    assert report.evaluate("pretrained", opponent="walls", greedy=True, **battle)["greedy"]


def test_models_of_two_versions_meet_in_the_later_one_in_either_order(request):
    old, new = (request.config.rootpath / "envs/tank" / f"pretrained{v}" for v in ("", "_v1"))
    for models in ([old, new], [new, old]):
        played = play_tournament(models, episodes=1, options={"max_decisions": 3})
        assert played["env"] == "tank/Duel-v1"
