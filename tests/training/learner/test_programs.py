"""Training against someone's program that crashes or hangs."""

import re

import pytest

from envs.agents import functions
from evaluation.arena import play
from harnesses import programs
from harnesses.programs import Fault, Patience
from tests.envs.agents import named
from tests.training.learner.test_best import Race
from tests.training.learner.toys import UPDATE, learner, metrics
from training.scoreboard import scoreboard
from training.settings.layers import read_given


def test_a_broken_opponent_graduates_no_run_and_is_named(tmp_path, capsys):
    name = f"{named.__name__}:divider"
    learner(tmp_path, Race, opponent=name, target_win_rate=0.5, eval_games=16).learn(UPDATE)
    assert metrics(tmp_path)[-1]["eval/draw_rate"] == 1
    assert metrics(tmp_path)[-1]["game/win_rate"] == 0
    assert not (tmp_path / "graduates").exists()
    assert re.search(f"{name} has forfeited .* most of its games", capsys.readouterr().err)


def test_only_the_first_hang_of_a_run_is_waited_out_and_evaluation_stays_patient(
    tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(functions, "CALL_SECONDS", 0.3)
    monkeypatch.setattr(functions, "MAX_RESTARTS", 0)
    monkeypatch.setattr(programs, "UNTIMED_SECONDS", 0)
    name = f"{named.__name__}:sleeper"
    sizes = {"steps_per_update": 16, "ppo_batch_size": 16, "eval_games": 2, "test_games": 2}
    trained = learner(tmp_path, Race, opponent=name, **sizes)
    trained.learn(16)
    table = scoreboard(trained.settings, {}, None)
    waits = re.findall(r"warning: .* no answer in (\S+) s", capsys.readouterr().err)
    assert (waits[0], waits[-1]) == ("0.3", "0.1")
    assert {each["reason"][-5:] for each in table["forfeits"]} == {"0.1 s"}
    assert play("random", Race, 1, opponent=name).forfeits[0].reason.endswith("0.3 s")


def test_patience_follows_each_tasks_slowest_answer_and_comes_back(monkeypatch):
    def hang(seconds):
        raise Fault("timed out", seconds)

    now, patience = 0.0, Patience(runs_out=True)
    monkeypatch.setattr(programs, "time", type("Clock", (), {"monotonic": lambda: now}))
    patience.note_answer("turn", 0.5)
    for now, limit in ((0, 63), (1, 2), (599, 2), (601, 63), (602, 2)):  # noqa: B007
        with pytest.raises(Fault) as hung:
            patience.wait("turn", 63, hang)
        assert (hung.value.seconds, patience.limit("start", 63)) == (limit, 63)


def test_a_bots_file_chooses_the_game_of_a_new_run_only(tmp_path):
    given = {"opponent": str(tmp_path / "main.py"), "save_dir": str(tmp_path)}
    assert read_given(None, given)["env"].startswith("orbit/Duel")
    assert read_given(None, given | {"env": "orbit/FourPlayer-v0"})["env"] == "orbit/FourPlayer-v0"
    (tmp_path / "settings.json").write_text("{}")
    assert "env" not in read_given(None, given)
