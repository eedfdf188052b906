import json
import sys

import pytest

from envs.registry import ENTRIES, Entry
from evaluation.command import run_command
from evaluation.evaluate import main
from tests.envs.exports import export_favouring
from tests.envs.toys import Nim, Tower

TOWER = "toy/Tower-v0"


@pytest.fixture(autouse=True)
def tower(monkeypatch, tmp_path):
    entry = Entry(TOWER, "A tower", "tests.envs.toys:Tower", ladder=("height", (5, 10)))
    monkeypatch.setitem(ENTRIES, TOWER, entry)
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


def test_a_comparison_is_paired_on_the_same_games(evaluate):
    report, table = evaluate("--env", TOWER, "--model-path", "oracle", "--compare", "random")
    paired = report["compare"]
    assert report["mean_score"] == 3 and paired["significant"] and "better" in table
    assert paired["difference"] == pytest.approx(3 - paired["result"]["mean_floor"])
    report, _ = evaluate("--env", TOWER, "--model-path", "random", "--compare", "random")
    assert report["compare"]["ci95"] == [0, 0]


def test_a_fight_file_goes_to_reset_and_has_no_ladder(evaluate, tmp_path):
    (tmp_path / "fight.toml").write_text("floor = 2")
    report, _ = evaluate("--env", TOWER, "--model-path", "oracle", "--fight", "fight.toml")
    assert report["mean_turns"] == 2 and "by_height" not in report


def test_a_users_env_is_named_by_its_builder(evaluate):
    report, _ = evaluate("--env", f"{Nim.__module__}:Nim", "--model-path", "random")
    assert report["wins"] + report["losses"] == 30 and report["env"] == "tests.envs.toys:Nim"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model-path", "oracel"], "Did you mean 'oracle'"),
        (["--model-path", "runs/none"], "no model at runs"),
        (["--model-path", "pretrained"], "no pretrained policy"),
        (["--env", "toy/Towr-v0"], f"Did you mean '{TOWER}'"),
        (["--env", "nowhere:build"], "Cannot load --env"),
        (["--env-arg", "hieght=3"], "Did you mean 'height'"),
        (["--epsiodes", "3"], "Did you mean '--episodes'"),
        (["--height", "3"], "Write --env-arg height=VALUE"),
        (["--threads", "two"], "--threads"),
        (["--env-arg", "height=3", "stray"], "stray"),
        (["--seed"], "--seed"),
        (["--episodes", "0"], "episodes is 0"),
        (["--episodes", "many"], "not a count"),
        (["--threads", "0"], "threads is 0"),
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
