import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from envs.errors import SparringError
from tests.training.learner.toys import UPDATE, metrics
from training import scoreboard
from training.maskable_ppo import main

ROOT = Path(__file__).parents[3]
TINY = "--num-envs 8 --steps-per-update 64 --eval-games 2 --threads 1"


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)


def test_help_and_the_learner_class_load_no_torch():
    done = python(
        "-c",
        "import sys; from training import Learner; from training.maskable_ppo import main\n"
        "try: main(['--help'])\n"
        "finally: assert 'torch' not in sys.modules",
    )
    assert done.returncode == 0
    assert "--total-steps" in done.stdout and "--throughput-gate" in done.stdout


def test_bad_input_is_one_line_and_exit_code_2(tmp_path):
    done = python("-m", "training.maskable_ppo", "--env=slay/Combat-v1", f"--save-dir={tmp_path}/a")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.count("\n") == 1 and "Did you mean 'slay/Combat-v2'" in done.stderr
    assert not (tmp_path / "a").exists()


def test_a_gate_flag_without_the_gate_does_not_start_training():
    with pytest.raises(SparringError, match="Add --throughput-gate"):
        main(["--benchmark-duration", "5s"])


def test_it_ends_with_the_baselines_and_one_line_of_json(tmp_path, capsys):
    run = tmp_path / "my run"
    small = f"{TINY} --test-games 4"
    assert main([*small.split(), "--total-steps", "128", "--save-dir", str(run)]) == 0
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert (result["steps"], result["episodes"], result["finished"]) == (128, 4, True)
    assert list(result["baselines"]) == ["heuristic", "random"]
    assert "heuristic" in err and "win rate" in err
    assert shlex.split(err.splitlines()[-1])[-2:] == ["--logdir", str(run / "tensorboard")]


def test_a_finished_run_exits_0_with_its_own_env_and_says_how_to_extend_it(run, capsys):
    assert main(["--save-dir", str(run), "--test-games", "200"]) == 0
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert (result["steps"], result["win_rate"]) == (30 * UPDATE, 1)
    low, high = result["baselines"]["random"]["ci95"]
    assert low < 1 / 3 < high
    assert "give a larger --total-steps" in err


def test_the_table_and_the_metrics_name_the_opponent(tmp_path, capsys):
    flags = f"--env connect_four/Duel-v0 --test-games 4 {TINY} --save-dir {tmp_path}"
    for more, opponent in (
        ("--total-steps 128", "random"),
        ("--eval-opponent heuristic", "heuristic"),
    ):
        assert main([*flags.split(), *more.split()]) == 0
        out, err = capsys.readouterr()
        assert json.loads(out)["opponent"] == opponent
        assert f"test seeds against {opponent}" in " ".join(err.split())
    last = metrics(tmp_path)[-1]
    assert last["eval/win_rate_against/random"] == last["eval/win_rate"]
    assert last["win_rate_against/random"] == last["game/win_rate"]


def test_your_own_env_trains_resumes_and_is_tested_by_name(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    flags = f"--env tests.training.learner.toys:Pointing --test-games 4 {TINY}".split()
    for total in (64, 128):
        assert main([*flags, "--total-steps", str(total)]) == 0
        result = json.loads(capsys.readouterr().out)
        assert (result["env"], result["steps"], result["episodes"]) == ("Pointing", total, 4)
    assert len(metrics("runs/pointing")) == 2
    with pytest.raises(SparringError, match="Pass env again"):
        main(["--save-dir", "runs/pointing"])


def test_the_table_is_cut_to_the_training_time_unless_its_games_are_given(run, monkeypatch, capsys):
    monkeypatch.setattr(scoreboard, "MIN_SECONDS", 0)
    monkeypatch.setattr(scoreboard, "SHARE_OF_TRAINING", 0)
    main(["--save-dir", str(run)])
    out, err = capsys.readouterr()
    assert json.loads(out)["episodes"] == 16 and "give --test-games 1000" in err
    main(["--save-dir", str(run), "--test-games", "1000"])
    whole = json.loads(capsys.readouterr().out)
    monkeypatch.setattr(scoreboard, "MIN_SECONDS", 1e6)
    main(["--save-dir", str(run)])
    assert whole["episodes"] == 1000 and json.loads(capsys.readouterr().out) == whole
