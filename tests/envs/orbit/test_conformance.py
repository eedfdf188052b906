import json
import math
import subprocess
import sys

import pytest

from envs.errors import SparringError
from envs.orbit.conformance import HARD_SEEDS, check_game
from evaluation.conformance import check_games, main
from harnesses.kaggle import engine as official


@pytest.fixture(scope="module")
def replay_text():
    def crashes_late(observation):
        return [[0, 1.0, 1 // (observation["step"] < 40)]]

    env = official.make(77, {"episodeSteps": 56})
    env.run(["starter", "random", crashes_late, "starter"])
    return json.dumps(env.toJSON())


def result_of(capsys, path, replay):
    path.write_text(json.dumps(replay))
    code = main(["orbit", str(path)])
    return code, json.loads(capsys.readouterr().out)


def test_the_command_plays_the_hard_seeds_and_prints_only_its_result():
    words = [sys.executable, "-m", "evaluation.conformance", "orbit", "--games", "5", "--seed", "3"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    result = json.loads(done.stdout)
    assert (result["records"], result["exact"], result["first_mismatch"]) == (
        len(HARD_SEEDS),
        5,
        None,
    )
    assert result["checks"]["through env.step"] == {"agree": 1, "checked": 1}


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_a_thousand_games_are_exact():
    (verdicts,) = check_games("orbit", 1000, 0).values()
    assert all(verdict.exact for verdict in verdicts)


def test_a_rule_that_is_off_by_a_bit_is_found(monkeypatch):
    monkeypatch.setattr(official.rules(), "COMET_RADIUS", math.nextafter(1.0, 2))
    difference = check_game(1, ["noop", "noop"]).difference
    assert (difference.decision, difference.field[-3:]) == (49, "[4]")


def test_a_replay_with_a_crashed_seat_is_exact(capsys, tmp_path, replay_text):
    code, result = result_of(capsys, tmp_path / "replay.json", json.loads(replay_text))
    assert (code, result["records"], result["exact"]) == (0, 1, 1)


def test_whole_numbers_may_be_written_with_a_point(capsys, tmp_path, replay_text):
    replay = json.loads(replay_text, parse_int=float)
    assert result_of(capsys, tmp_path / "replay.json", replay)[1]["exact"] == 1


def test_a_changed_replay_is_caught_where_it_changed(capsys, tmp_path, replay_text):
    replay = json.loads(replay_text)
    planet = replay["steps"][30][0]["observation"]["planets"][2]
    planet[2] = math.nextafter(planet[2], 0)
    code, result = result_of(capsys, tmp_path / "replay.json", replay)
    first = result["first_mismatch"]
    assert (code, first["decision"], first["field"]) == (1, 29, "planets[2][2]")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "halite"}, "a game of 'halite'"),
        ({"info": {}}, "no info.seed"),
        ({"steps": []}, "no steps"),
        ({"steps": [[{}, {}]]}, "'observation' is missing"),
        ({"steps": [7]}, "wrong form"),
    ],
)
def test_what_is_no_replay_is_refused(capsys, tmp_path, replay_text, change, cause):
    with pytest.raises(SparringError, match=cause):
        result_of(capsys, tmp_path / "replay.json", json.loads(replay_text) | change)


@pytest.mark.parametrize(
    ("words", "cause"),
    [("orbit", "or --games"), ("orbit --games 0", "at least 1"), ("slay --games 1", "no official")],
)
def test_the_command_says_what_it_needs(words, cause):
    with pytest.raises(SparringError, match=cause):
        main(words.split())
