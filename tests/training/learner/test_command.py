import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from envs.errors import SparringError
from tests.training.learner.toys import UPDATE
from training.maskable_ppo import main
from training.settings.flags import markdown_table
from training.settings.schema import Settings

ROOT = Path(__file__).parents[3]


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
    small = "--num-envs 8 --steps-per-update 64 --eval-games 2 --test-games 4 --threads 1"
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


def test_the_docs_list_the_settings_as_they_are():
    table = markdown_table(Settings)
    page = (ROOT / "docs" / "training.md").read_text(encoding="utf-8")
    assert table in page, f"Put this table in docs/training.md:\n{table}"
