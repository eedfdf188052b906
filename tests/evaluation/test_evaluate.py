import json
import shutil
import sys
from functools import partial
from pathlib import Path

import gymnasium as gym
import pytest

from envs.errors import SparringError
from envs.game import Game
from envs.registry import GAMES
from envs.sources import open_batch
from evaluation import report as reports
from evaluation.arena import play
from evaluation.evaluate import main
from evaluation.results import compare
from harnesses.command import run_command
from tests.envs.exports import export_favouring
from tests.envs.toys import Corridor, Nim, Tower

TOWER, CONNECT = "toy/Tower-v0", "connect_four/Duel-v0"
RELEASED_RUN = Path(__file__).parents[1] / "formats/version_1/self_play"


@pytest.fixture(autouse=True)
def tower(monkeypatch, tmp_path):
    monkeypatch.setitem(GAMES, TOWER, Game(TOWER, "A tower", Tower, ladder=("height", (5, 10))))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def evaluate(capsys):
    def run(*flags):
        assert main(["--episodes", "30", *flags]) == 0
        printed = capsys.readouterr()
        (line,) = printed.out.splitlines()
        return json.loads(line), printed.err

    return run


def test_the_ladder_has_a_row_for_each_value_and_the_default_on_top(evaluate, tmp_path):
    report, table = evaluate("--env", TOWER, "--model-path", "random", "--output", "new/out.json")
    assert list(report["by_height"]) == ["5", "10"] and report["options"] == {"height": 10}
    assert report["by_height"]["10"].items() <= report.items()
    assert report["by_height"]["5"]["mean_floor"] > report["mean_floor"]
    assert {"episodes", "wins", "losses", "draws", "truncated", "ci95", "mean_turns"} <= set(report)
    assert "losses by guard" in table and "Rat" in table
    assert json.loads((tmp_path / "new/out.json").read_text()) == report


def test_a_model_brings_its_own_env_and_options(evaluate):
    export_favouring("bot", Tower.spec, action=0, env_id=TOWER, options={"height": 7})
    report, _ = evaluate("--model-path", "bot")
    assert (report["env"], report["options"], report["win_rate"]) == (TOWER, {"height": 7}, 1)
    assert {row: each["wins"] for row, each in report["by_height"].items()} == {
        "5": 30,
        "10": 0,
        "7": 30,
    }
    report, _ = evaluate("--model-path", "bot", "--env-arg", "height=12")
    assert report["wins"] == 0 and "by_height" not in report


def test_a_model_of_a_users_env_brings_its_options_too():
    def build(label="default"):
        assert label == "own"
        return Corridor()

    export_favouring("bot", open_batch(Corridor, 1).spec, action=1, options={"label": "own"})
    assert reports.evaluate("bot", build, 2)["options"] == {"label": "own"}
    for fixed in (lambda: build("own"), partial(build, label="own")):
        assert reports.evaluate("bot", fixed, 2)["options"] == {}

    withheld = {"label": {"python_object": "mine", "digest": "0"}}
    export_favouring("other", open_batch(Corridor, 1).spec, action=1, options=withheld)
    with pytest.raises(SparringError, match=r"label.*again"):
        reports.evaluate("other", build, 2)


def test_a_comparison_is_paired_on_the_same_games(evaluate):
    report, table = evaluate("--env", TOWER, "--model-path", "oracle", "--compare", "random")
    paired = report["compare"]
    assert report["mean_score"] == 3 and paired["significant"] and "better" in table
    assert paired["difference"] == pytest.approx(3 - paired["result"]["mean_floor"])
    report, _ = evaluate("--env", TOWER, "--model-path", "random", "--compare", "random")
    assert report["compare"]["ci95"] == [0, 0]


@pytest.mark.parametrize("final_act", [3, 4])
def test_heart_wins_are_in_a_table_only_if_a_run_can_reach_act_4(evaluate, final_act):
    options = ["--env-arg", f"final_act={final_act}", "--env-arg", "ascension=0"]
    report, table = evaluate("--model-path", "random", "--compare", "random", *options)
    assert report["heart_wins"] == 0 and table.count("heart wins") == 2 * (final_act == 4)


def test_a_fight_file_goes_to_reset_and_has_no_ladder(evaluate, tmp_path):
    (tmp_path / "fight.toml").write_text("floor = 2")
    report, _ = evaluate("--env", TOWER, "--model-path", "oracle", "--fight", "fight.toml")
    assert report["mean_turns"] == 2 and "by_height" not in report


def test_a_users_env_is_named_by_its_builder(evaluate):
    report, _ = evaluate("--env", f"{Nim.__module__}:Nim", "--model-path", "random")
    assert report["wins"] + report["losses"] == 30 and report["env"] == "tests.envs.toys:Nim"


def trained_with(record=(), **settings):
    """A checkpoint as the release wrote it, whose opponent is only among the run's settings."""
    shutil.copytree(RELEASED_RUN / "checkpoints/48", "run/best")
    stored = {"run_id": "1", "settings": settings, **dict(record)}
    Path("run/best/checkpoint.json").write_text(json.dumps(stored))
    return "run"


@pytest.mark.parametrize(
    ("settings", "opponent"),
    [
        ({"opponent": "heuristic"}, "heuristic"),
        ({"opponent": None}, "random"),
        ({"opponent": "heuristic", "eval_opponent": "search+budget=2"}, "search+budget=2"),
        ({"opponent": "random:1,heuristic:0.5,self:4"}, "random:1,heuristic:0.5"),
        ({"opponent": "self"}, "heuristic"),
        ({"opponent": None, "record": {"run_id": None}}, "heuristic"),
    ],
)
def test_a_run_plays_the_opponent_of_its_own_evaluations(evaluate, settings, opponent):
    run = trained_with(**settings)
    report, tables = evaluate("--model-path", run, "--compare", "random")
    assert report == evaluate("--model-path", run, "--compare", "random", "--opponent", opponent)[0]
    assert report["opponent"] == report["compare"]["result"]["opponent"] == opponent
    assert "".join(tables.split()).count(f"against{opponent}") == 3


def test_a_released_run_names_its_opponent():
    assert reports.default_opponent(shutil.copytree(RELEASED_RUN, "old"), CONNECT) == "random"


def test_a_name_plays_the_games_script_and_one_seat_has_no_opponent(evaluate):
    assert evaluate("--env", CONNECT, "--model-path", "random")[0]["opponent"] == "heuristic"
    assert reports.default_opponent("random", "tank/Duel-v0") == "walls"
    assert reports.default_opponent("random", Nim) == "random"
    report, table = evaluate("--env", TOWER, "--model-path", "random")
    assert report["opponent"] is None and "against" not in table


@pytest.mark.parametrize("opponent", [None, "random"])
def test_a_wrapped_duel_names_the_opponent_that_is_inside_it(opponent):
    def build():
        return gym.Wrapper(gym.make(CONNECT, opponent="heuristic"))

    assert reports.evaluate("random", build, 2, opponent=opponent)["opponent"] == "heuristic"


def test_results_from_python_name_their_opponent():
    default, given = play("random", CONNECT, 20), play("random", CONNECT, 20, opponent="random")
    assert default.win_rate < given.win_rate
    assert all("against heuristic" in shown for shown in (repr(default), default._repr_html_()))
    assert "against heuristic and then random" in compare(default, given)._repr_html_()


@pytest.mark.parametrize(
    "stored", ["runs/gone", "gone", "rival/main.py", "random,rival", {"python_object": "mine"}]
)
def test_a_stored_opponent_that_is_code_or_is_gone_is_asked_for_again(evaluate, stored):
    Path("rival").mkdir()
    Path("rival/main.py").write_text("open('ran', 'w')")
    run = trained_with(opponent=stored)
    with pytest.raises(SparringError, match="Name the opponent with --opponent"):
        evaluate("--model-path", run)
    assert evaluate("--model-path", run, "--opponent", "random")[0]["opponent"] == "random"
    assert not Path("rival/ran").exists()


def test_a_report_replaces_a_report_but_no_other_file(evaluate):
    flags = ["--env", TOWER, "--model-path", "random", "--output", "out.json"]
    evaluate(*flags)
    assert evaluate(*flags, "--seed", "1")[0] == json.loads(Path("out.json").read_text())
    Path("out.json").write_text('{"version": 1, "env": "mine"}')
    with pytest.raises(SparringError, match="is no report"):
        evaluate(*flags)
    assert "mine" in Path("out.json").read_text()


def test_a_report_is_plain_json_and_holds_no_secret():
    def build(login, api_token, goal, reward):
        return Nim()

    options = {"api_token": "hunter2", "goal": (3, 0), "reward": max}
    report = reports.evaluate("random", partial(build, login="hunter2"), 2, options=options)
    assert "hunter2" not in json.dumps(report) + report._repr_html_()
    assert report["env"].endswith(":build") and report["options"]["goal"] == [3, 0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model-path", "oracel"], "Did you mean 'oracle'"),
        (["--model-path", "runs/none"], "no model at runs"),
        (["--model-path", "pretrained"], "no pretrained policy"),
        (["--env", "toy/Towr-v0"], f"Did you mean '{TOWER}'"),
        (["--env", "nowhere:build"], "Cannot load the env"),
        (["--env-arg", "hieght=3"], "Did you mean 'height'"),
        (["--epsiodes", "3"], "Did you mean '--episodes'"),
        (["--height", "3"], "Write --env-arg height=VALUE"),
        (["--threads", "two"], "--threads"),
        (["--env-arg", "height=3", "stray"], "stray"),
        (["--seed"], "--seed"),
        (["--episodes", "0"], "episodes is 0"),
        (["--episodes", "many"], "not a count"),
        (["--threads", "0"], "--threads is 0"),
        (["--opponent", "oracle"], "one seat"),
        (["--fight", "none.toml"], "Cannot read none.toml"),
        (["--output", "."], "Cannot write --output"),
        (["--output", f"{sys.executable}/out.json"], "Cannot write --output"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(flags, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        run_command(lambda: main(["--env", TOWER, "--model-path", "random", *flags]))
    printed = capsys.readouterr()
    (line,) = printed.err.splitlines()
    assert message in line and not printed.out
