import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from envs.adapters.batch import PythonBatch
from envs.adapters.workers import WorkerBatch
from envs.errors import SparringError
from envs.sources import open_batch
from tests.envs.toys import Corridor, Nim, Pennies, assert_same_play, everywhere, seeds_from

ROOT = Path(__file__).parents[3]
posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


@pytest.mark.parametrize("build", [Corridor, Nim, Pennies])
def test_workers_match_a_single_process(build):
    with WorkerBatch(build, 5, workers=2, max_decisions=8) as batch:
        assert_same_play(batch, PythonBatch(build, 5, max_decisions=8), 100)
        # A seeded reset must win over an episode that a worker has begun ahead.
        assert_same_play(batch, PythonBatch(build, 5, max_decisions=8), 20)


@pytest.mark.slow
def test_a_million_actions_through_workers_match_a_single_process():
    with open_batch(Corridor, 250, workers=2) as batch:
        assert_same_play(batch, open_batch(Corridor, 250), 4000)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(lambda: os._exit(3), "died with exit code 3"), (lambda: time.sleep(999), "gave no answer")],
)
def test_a_dead_or_frozen_worker_is_named_and_all_are_ended(fault, cause, monkeypatch):
    monkeypatch.setenv("SPARRING_WORKER_TIMEOUT", "3")
    batch = open_batch(lambda: Corridor(on_step=lambda env, _: env.cell and fault()), 4, workers=2)
    workers = batch.process_ids
    batch.reset()
    batch.step(everywhere(batch, 0))
    with pytest.raises(SparringError, match=f"^Corridor, slot 3, step 2: Its worker {cause}"):
        batch.step(np.array([0, 0, 0, 1]))
    assert not any(map(psutil.pid_exists, workers))
    with pytest.raises(SparringError, match="closed"):
        batch.reset()


def test_a_builder_that_cannot_be_sent_says_so():
    lock = threading.Lock()
    with pytest.raises(SparringError, match=r"cannot be sent to a worker.*workers=0"):
        open_batch(lambda: lock and Corridor(), 2, workers=1)


SCRIPT = """
import os, re, signal, sys, time
import gymnasium as gym, numpy as np
from envs.sources import open_batch

class Own(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(3)
    def reset(self, seed=None, options=None):
        return 0, {}
    def step(self, action):
        if action:
            print("busy", flush=True)
        if action == 1:
            for _ in range(10):
                time.sleep(0.05)
        if action == 2:
            re.match("(a*)*b", "a" * 99)  # Never returns, and never lets go of the GIL.
        return 0, float("torch" in sys.modules), False, False, {}

batch = open_batch(lambda: Own(), 2, workers=2)
batch.reset()
print(*batch.process_ids, flush=True)
"""


@pytest.fixture
def run_script(tmp_path):
    """Runs a script that has no `__main__` guard, as a terminal's foreground job."""
    processes = []

    def run(rest, first="", **variables):
        script = tmp_path / "script.py"
        script.write_text(first + SCRIPT + textwrap.dedent(rest))
        environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
        process = subprocess.Popen(
            [sys.executable, script],
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
            start_new_session=True,
        )
        processes.append(psutil.Process(process.pid))
        workers = [psutil.Process(int(pid)) for pid in process.stdout.readline().split()]
        processes.extend(workers)
        assert len(workers) == 2
        return process, workers

    yield run
    for process in filter(alive, processes):
        process.kill()


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_script_without_a_guard_runs_once_and_its_workers_load_no_torch(run_script):
    rest = "batch.step(np.array([0, 0])); print(batch.buffers.rewards.sum())"
    process, workers = run_script(rest, first="import torch")
    assert process.communicate()[0] == "0.0\n"
    assert process.returncode == 0 and not any(map(alive, workers))


@pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux can end a worker that holds the GIL"
)
def test_no_worker_or_memory_outlives_a_killed_parent(run_script):
    process, workers = run_script("batch.step(np.array([0, 2]))")
    assert process.stdout.readline() == "busy\n"
    shared = [each.path for each in workers[0].memory_maps() if "sparring" in each.path]
    assert any(path.startswith("/memfd:") for path in shared)
    process.kill()
    # The workers hold the other end of this pipe, so it ends when they have.
    assert process.communicate(timeout=60)[0] == ""


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_signal_leaves_the_workers_to_the_parent(run_script, number):
    process, workers = run_script(f"""
        stops = []
        signal.signal({int(number)}, lambda *_: stops.append(1))
        print("ready", flush=True)
        while not stops:
            batch.step(np.array([0, 0]))
        batch.step(np.array([0, 0]))
        print("saved")
    """)
    assert process.stdout.readline() == "ready\n"
    for worker in workers:
        worker.send_signal(number)
    os.killpg(process.pid, number)
    assert process.communicate()[0] == "saved\n"


@posix
def test_a_sleep_longer_than_the_timeout_trips_no_watchdog(run_script):
    rest = "batch.step(np.array([0, 1])); print('done')"
    process, workers = run_script(rest, SPARRING_WORKER_TIMEOUT="3")
    assert process.stdout.readline() == "busy\n"
    everyone = [psutil.Process(process.pid), *workers]
    for each in everyone:
        each.suspend()
    time.sleep(3.5)
    for each in everyone:
        each.resume()
    assert process.communicate()[0] == "done\n"


def test_an_env_that_cannot_be_drawn_plays_on():
    with open_batch(Corridor, 2, workers=1) as batch:
        with pytest.raises(SparringError, match="renders no picture"):
            batch.picture(1)
        batch.reset()
        assert batch.buffers.acting.all()


def test_reset_options_reach_the_workers():
    with open_batch(Corridor, 2, workers=1) as batch:
        batch.reset(seeds=seeds_from(0, 2), options={"cell": 4})
        assert batch.buffers.observations["observation"][:, 0, 0].tolist() == [4, 4]
