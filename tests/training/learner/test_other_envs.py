"""Envs that we did not write, with no adapter and the default settings."""

import subprocess
import sys
import time
from pathlib import Path

import pytest
from sb3_contrib.common.envs import InvalidActionEnvDiscrete

from evaluation.arena import play
from tests.training.learner.toys import metrics
from training import Learner

SCRIPT = """
from pettingzoo.classic import connect_four_v3
from training import Learner

learner = Learner(lambda: connect_four_v3.env(), save_dir="runs/my_bot", workers=2, n_envs=4,
                  steps_per_update=32, eval_games=4)
learner.learn(total_steps=32)
learner.save("runs/my_bot/bot")
bot = Learner.load_policy("runs/my_bot", greedy=True)

env = connect_four_v3.env()
env.reset()
observation = env.last()[0]
observation["action_mask"][:] = [0, 0, 0, 0, 0, 1, 0]
print("column", bot(observation))
"""


def test_a_script_with_workers_needs_no_main_guard(tmp_path, monkeypatch):
    (tmp_path / "script.py").write_text(SCRIPT)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]))
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-1:] == ["column 5"], done.stderr


def test_it_learns_sb3_contribs_invalid_action_env(tmp_path):
    def build():
        return InvalidActionEnvDiscrete(dim=20, n_invalid_actions=10)

    Learner(build, save_dir=tmp_path, threads=1, eval_games=4).learn(total_steps=20_000)
    # An episode is 100 steps, and pays 1 for each that repeats the observation.
    assert play(tmp_path, build, 20).returns.mean() > 95


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_it_beats_a_random_player_at_connect_four(tmp_path):
    from pettingzoo.classic import connect_four_v3

    start = time.process_time()
    Learner(connect_four_v3.env, save_dir=tmp_path, threads=1).learn(total_steps=100_000)
    spent = time.process_time() - start
    summary = play(tmp_path, connect_four_v3.env, 2000).summary()
    print(f"{summary['win_rate']:.1%} {summary['ci95']} after {spent:.0f} CPU seconds")
    assert summary["ci95"][0] > 0.9


@pytest.mark.slow
@pytest.mark.timeout(7200)
def test_memory_stays_flat_over_ten_times_the_default_length(tmp_path):
    learner = Learner(save_dir=tmp_path, threads=1)
    learner.learn(10 * learner.settings.timestep_limit)
    megabytes = [row["memory/host_mb"] for row in metrics(tmp_path)]
    tenth = len(megabytes) // 10
    print(f"peak MB by tenth: {[max(megabytes[n * tenth :][:tenth]) for n in range(10)]}")
    assert max(megabytes) < 1.05 * max(megabytes[:tenth])
