import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from envs.errors import SparringError
from evaluation import compare, load_agent
from tests.training.learner.toys import ENV_ID, SMALL, UPDATE, files, learner, newest, tensors
from training import Learner
from training.maskable_ppo import main
from training.runs.folder import RunFolder
from training.seeds import plan
from training.settings.schema import Settings

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def _two(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds") / "two"
    learner(folder, seeds=2, policy_lr=0.01).learn(UPDATE)
    return folder


@pytest.fixture
def two(_two, tmp_path):
    return shutil.copytree(_two, tmp_path / "two")


def stored(run):
    return json.loads((run / "settings.json").read_text())


def test_a_seed_that_is_added_later_is_the_run_that_its_settings_give_alone(two, tmp_path, capsys):
    before = files(two)
    seeds = Learner(save_dir=two, seeds=3, threads=1).learn()
    assert before.items() <= files(two).items()
    assert (seeds.finished, seeds.steps) == (True, 3 * UPDATE)
    assert [row["seed"] for row in seeds.metrics] == [0, 1, 2]
    assert "95% interval over seeds" in capsys.readouterr().err

    alone = learner(tmp_path / "alone", seed=2, policy_lr=0.01).learn(UPDATE)
    assert stored(two / "seed-2") == stored(Path(alone))
    assert tensors(newest(two / "seed-2")) == tensors(newest(Path(alone)))
    assert tensors(newest(two / "seed-2")) != tensors(newest(two / "seed-1"))
    (setting,) = compare(seeds, episodes=0)["settings"]
    assert setting["seeds"] == 3


def test_the_folder_alone_carries_on_every_seed_and_the_command_sums_them_up(two, capsys):
    (two / "seed-2").mkdir()  # As a kill leaves a seed that had not begun.
    assert main(["--save-dir", str(two), "--threads", "1", "--test-games", "20"]) == 0
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert [(each["seed"], each["steps"]) for each in result["seeds"]] == [
        (n, UPDATE) for n in range(3)
    ]
    scores = [each["mean_score"] for each in result["seeds"]]
    assert result["mean_score"] == pytest.approx(np.mean(scores))
    half = 4.3027 * np.std(scores, ddof=1) / 3**0.5
    assert result["score_ci95"][1] >= np.mean(scores) + half - 1e-9
    assert "mean of 3 seeds" in err and "evaluation.compare" in err.splitlines()[-1]


def test_what_would_mix_two_experiments_is_refused_before_any_seed_trains(two, run):
    before = files(two)
    with pytest.raises(SparringError, match=r"policy_lr: 0.01 -> 0.5"):
        Learner(save_dir=two, seeds=3, policy_lr=0.5).learn()
    with pytest.raises(SparringError, match="no repeat of it"):
        Learner(save_dir=two, seeds=3, init_from=str(run))
    assert files(two) == before and not (two / "seed-2").exists()
    with pytest.raises(SparringError, match="holds one run"):
        Learner(save_dir=run, seeds=2)
    with pytest.raises(SparringError, match=r"Name one, such as .*seed-0"):
        load_agent(two)


def test_with_no_folder_the_same_experiment_carries_on_and_another_does_not(two, monkeypatch):
    monkeypatch.chdir(two.parent)
    shutil.copytree(two, usual := Path("runs", "pointing-v0-seeds"))
    asked = SMALL | {"seeds": 3, "total_steps": UPDATE}
    assert Path(Learner(ENV_ID, policy_lr=0.01, **asked)) == usual
    assert Path(Learner(ENV_ID, policy_lr=0.02, **asked)) == Path(f"{usual}-2")


def test_fine_tuning_keeps_its_start_for_the_table_and_for_later_seeds(run, tmp_path, capsys):
    learner(tuned := tmp_path / "tuned", seeds=1, init_from=str(run), policy_lr=1.0).learn(UPDATE)
    first = tensors(run / "best")
    shutil.rmtree(run)
    Learner(save_dir=tuned, seeds=2, threads=1).learn()
    assert tensors(tuned / "seed-1" / "start") == first
    assert compare(tuned, episodes=0)["settings"][0]["seeds"] == 2
    assert main(["--save-dir", str(tuned / "seed-0"), "--test-games", "50"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["baselines"]["start"]["win_rate"] == 1 and "starting policy" in err


def test_a_stop_ends_the_seeds_that_have_yet_to_begin(tmp_path):
    seeds = learner(tmp_path, seeds=2, env_args={"on_step": lambda env: seeds.stop()})
    assert seeds.learn(100 * UPDATE).stopped and not seeds.finished
    assert list((tmp_path / "seed-1").iterdir()) == []


def test_a_seed_that_fails_is_named_and_stops_no_other(tmp_path):
    def spoil_the_first(env):
        env.prize = 1.0 if (tmp_path / "seed-1" / "settings.json").exists() else np.nan

    seeds = learner(tmp_path, seeds=2, env_args={"on_step": spoil_the_first})
    with pytest.raises(SparringError, match=r"seed-0 failed.*NaN"):
        seeds.learn(UPDATE)
    assert [each.finished for each in seeds.runs] == [False, True]


@pytest.mark.parametrize(
    ("cores", "count", "device", "expected"),
    [(8, 3, "cpu", (3, 2)), (2, 5, "cpu", (2, 1)), (1, 5, "cpu", (1, 1)), (8, 3, "cuda", (1, 8))],
)
def test_seeds_share_the_cores_evenly(cores, count, device, expected, monkeypatch):
    monkeypatch.setattr(plan, "affordable_workers", lambda: 100)
    assert plan.share_cores(Settings(threads=cores, device=device), count, True) == expected


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, getattr(signal, "SIGKILL", signal.SIGTERM)])
def test_seeds_side_by_side_survive_a_signal_and_end_as_an_unbroken_run_does(tmp_path, number):
    small = "--env connect_four/Duel-v0 --num-envs 8 --steps-per-update 64 --ppo-batch-size 64"
    small += " --total-steps 6400 --checkpoint-every 640 --test-games 0 --opponent random"
    command = [sys.executable, "-m", "training.maskable_ppo", "--threads", "2"]
    command += ["--save-dir", str(tmp_path / "seeds")]
    runs = [RunFolder(tmp_path / "seeds" / f"seed-{seed}") for seed in range(3)]
    with subprocess.Popen([*command, *small.split(), "--seeds", "3"], cwd=ROOT) as first:
        while first.poll() is None and not all(run.kept_steps() for run in runs[:2]):
            time.sleep(0.02)
        workers = psutil.Process(first.pid).children()
        first.send_signal(number)
    assert len(workers) == 2 and not psutil.wait_procs(workers, 30)[1]
    assert not runs[2].kept_steps()
    subprocess.run(command, cwd=ROOT, check=True)
    assert [run.kept_steps()[-1] for run in runs] == [6400] * 3
    main([*small.split(), "--seed", "1", "--threads", "1", "--save-dir", str(tmp_path / "alone")])
    assert tensors(newest(runs[1].path)) == tensors(newest(tmp_path / "alone"))
