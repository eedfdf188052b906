"""Kills, signals, NaNs and full disks."""

import contextlib
import errno
import itertools
import math
import multiprocessing
import os
import random
import signal
import sqlite3
import sys
import threading
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from tensorboard.summary.writer.record_writer import RecordWriter

from envs.errors import SparringError
from tests.training.learner import toys
from tests.training.learner.toys import UPDATE, Pointing, files, kept, learner, metrics, newest
from training import Learner, clock, stopping
from training.runs import checkpoints
from training.settings.schema import Settings
from training.trainer import actor_groups

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
SLAY = "slay/Combat-v2"
NATIVE = toys.SMALL | {
    "eval_games": 2,
    "eval_every": 5 * UPDATE,
    "checkpoint_every": 2 * UPDATE,
    "policy_lr": "linear:1e-3:0",
    "curriculum": {"stages": [{"steps": 7 * UPDATE}, {"options": {"ascension": 20}}]},
    "verbose": 0,
}
STEP_IN_THIRD_UPDATE = 2 * UPDATE + 5


def at_step(number, action):
    """An env builder that calls `action(env)` at one step, counted over all slots."""
    steps = itertools.count(1)
    return lambda: Pointing(on_step=lambda env: next(steps) == number and action(env))


def faulty(run, action):
    return learner(
        run,
        at_step(STEP_IN_THIRD_UPDATE, action),
        eval_every="1M",
        checkpoint_every=1,
        total_steps=9 * UPDATE,
    )


def forks():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["training.loop", "torch._dynamo"])
    return context


def repeatable(run):
    rows = metrics(run)
    varying = ("seconds", "_per_s", "_mb")
    figures = [{key: row[key] for key in row if not key.endswith(varying)} for row in rows]
    return figures, toys.tensors(newest(run)), toys.tensors(run / "best"), kept(run)


@posix_only
@pytest.mark.parametrize(
    ("kills", "updates", "architecture"),
    [
        (3, 40, toys.Glance),
        pytest.param(50, 400, "auto", marks=[pytest.mark.slow, pytest.mark.timeout(3600)]),
    ],
)
def test_a_killed_run_ends_with_the_same_bits_as_an_unbroken_one(
    tmp_path, kills, updates, architecture
):
    settings = NATIVE | {"total_steps": updates * UPDATE, "architecture": architecture}
    toys.train(SLAY, settings | {"save_dir": tmp_path / "unbroken"})
    run, chance = tmp_path / "killed", random.Random(0)
    log, lines, killed = run / "metrics.jsonl", 0, 0
    for _ in range(kills):
        process = forks().Process(target=toys.train, args=(SLAY, settings | {"save_dir": run}))
        process.start()
        toys.wait_for_lines(log, lines + chance.randint(1, 4), process)
        time.sleep(chance.uniform(0, 0.1))
        process.kill()
        process.join()
        assert process.exitcode in (-signal.SIGKILL, 0)  # A fast machine may finish first.
        killed += process.exitcode != 0
        lines = len(log.read_bytes().splitlines())
        for steps in kept(run):
            checkpoints.verify(run / "checkpoints" / str(steps))
    print(f"{killed} kills landed, by update {lines} of {updates}")
    assert killed
    toys.train(SLAY, settings | {"save_dir": run})
    assert [row["steps"] for row in metrics(run)] == list(
        range(UPDATE, updates * UPDATE + 1, UPDATE)
    )
    assert repeatable(run) == repeatable(tmp_path / "unbroken")


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_one_signal_finishes_the_update_saves_and_returns(tmp_path, monkeypatch, number):
    monkeypatch.setattr(stopping, "GRACE_SECONDS", 1000)
    handler = signal.getsignal(number)
    stopped = faulty(tmp_path, lambda env: os.kill(os.getpid(), number)).learn()
    assert stopped.stopped and not stopped.finished
    assert kept(tmp_path)[-1] == stopped.steps == 3 * UPDATE
    assert signal.getsignal(number) is handler


@posix_only
def test_one_signal_breaks_out_of_an_env_that_hangs(tmp_path, monkeypatch):
    def hang(env):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(1000)

    monkeypatch.setattr(stopping, "GRACE_SECONDS", 0.05)
    stopped = faulty(tmp_path, hang).learn()
    assert kept(tmp_path)[-1] == metrics(tmp_path)[-1]["steps"] == stopped.steps == 2 * UPDATE
    assert stopped.learn(3 * UPDATE).finished


@posix_only
def test_a_second_signal_stops_at_once(tmp_path, monkeypatch):
    def press_twice(env):
        for _ in range(2):
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(2 * stopping.DUPLICATE_SECONDS)

    monkeypatch.setattr(stopping, "GRACE_SECONDS", 1000)
    with pytest.raises(KeyboardInterrupt):
        faulty(tmp_path, press_twice).learn()
    assert learner(tmp_path, Pointing).steps == 2 * UPDATE


def test_it_learns_off_the_main_thread_and_refuses_a_second_trainer(tmp_path):
    arrived, leave = threading.Event(), threading.Event()
    first, second = faulty(tmp_path, lambda env: (arrived.set(), leave.wait())), learner(tmp_path)
    thread = threading.Thread(target=first.learn)
    thread.start()
    try:
        assert arrived.wait(200)
        with pytest.raises(SparringError, match="Another trainer"):
            second.learn()
    finally:
        first.stop()
        leave.set()
        thread.join()
    assert first.stopped and kept(tmp_path)[-1] == first.steps >= 2 * UPDATE


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda env: setattr(env, "prize", math.nan), "NaN"),
        (lambda env: setattr(env, "any_legal", False), "mask"),
    ],
)
def test_a_faulty_env_stops_the_run_before_a_bad_weight_is_saved(tmp_path, spoil, message):
    with pytest.raises(SparringError, match=rf"In the env at step \d+.*{message}"):
        faulty(tmp_path, spoil).learn()
    assert kept(tmp_path)[-1] == 2 * UPDATE
    assert learner(tmp_path, Pointing).learn(3 * UPDATE).finished


def test_a_crash_saves_the_updates_since_the_last_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr("training.saving.SNAPSHOT_AGE_IN_COSTS", 0)
    crashing = at_step(STEP_IN_THIRD_UPDATE, lambda env: 1 / 0)
    with pytest.raises(Exception, match="division by zero"):
        learner(tmp_path, crashing, eval_every="1M", checkpoint_every="1M").learn(9 * UPDATE)
    assert kept(tmp_path) == [2 * UPDATE]


@pytest.mark.parametrize("syncs_that_fit", [0, 4, 9, 13])
def test_a_full_disk_leaves_the_run_whole(run, monkeypatch, syncs_that_fit):
    before, calls, fsync = files(newest(run)), itertools.count(), os.fsync

    def filling(descriptor):
        if next(calls) >= syncs_that_fit:
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", filling)
    with pytest.raises(OSError, match=r"Cannot write .*No space left"):
        Learner(save_dir=run).learn(31 * UPDATE)
    assert files(newest(run)) == before
    checkpoints.verify(run / "best")
    assert Learner(save_dir=run).steps == 30 * UPDATE
    assert not list(run.rglob("*.unfinished"))


def test_a_full_disk_under_tensorboard_is_one_error_and_the_run_is_saved(run, monkeypatch):
    write, update = RecordWriter.write, b"samples_optimized"

    def filling(writer, data):
        if update in data:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(writer, data)

    tracebacks = []
    monkeypatch.setattr(RecordWriter, "write", filling)
    monkeypatch.setattr(threading, "excepthook", tracebacks.append)
    with pytest.raises(OSError, match=r"Cannot write .*tensorboard: No space left"):
        Learner(save_dir=run).learn(33 * UPDATE)
    assert not tracebacks and Learner(save_dir=run).steps == metrics(run)[-1]["steps"]


def test_a_model_zip_that_is_held_open_costs_no_checkpoint(run, monkeypatch, capsys):
    replace = Path.replace

    def as_on_windows(draft, target):
        if target.name == "model.zip":
            raise OSError(errno.EACCES, "Access is denied")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    assert Learner(save_dir=run).learn(31 * UPDATE).finished
    assert kept(run)[-1] == 31 * UPDATE
    assert "Cannot save model.zip" in capsys.readouterr().err


@posix_only
def test_time_spent_suspended_is_not_training_time(tmp_path):
    settings = toys.SMALL | {"save_dir": tmp_path, "duration": 600, "verbose": 0}
    log = tmp_path / "metrics.jsonl"
    process = forks().Process(target=toys.train, args=(Pointing, settings))
    process.start()
    try:
        toys.wait_for_lines(log, 1, process)
        start, first = time.monotonic(), log.read_bytes().count(b"\n") + 1
        toys.wait_for_lines(log, first + 1, process)
        os.kill(process.pid, signal.SIGSTOP)
        time.sleep(2.5)
        os.kill(process.pid, signal.SIGCONT)
        toys.wait_for_lines(log, last := log.read_bytes().count(b"\n") + 2, process)
        awake = time.monotonic() - start - 2.5
    finally:
        process.terminate()
        process.join()
    rows = metrics(tmp_path)
    assert 0 < rows[last - 1]["seconds"] - rows[first]["seconds"] < awake + 0.5


def test_a_call_that_holds_the_gil_is_training_time():
    with clock.Clock() as watch:
        before = time.process_time()
        while (spent := time.process_time() - before) < 0.6:
            sum(range(20_000_000))
        assert watch.seconds() > 0.9 * spent


def test_long_work_shows_progress(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("training.console.SECONDS_BETWEEN_LINES", 0)
    learner(tmp_path).learn(UPDATE)
    said = capsys.readouterr().err
    assert "training\n" in said and "validating: 8 of 16 games" in said


def test_a_bug_in_the_env_keeps_its_type_and_its_line(tmp_path):
    def buggy(env):
        raise ValueError("my own bug")

    with pytest.raises(ValueError, match="my own bug") as caught:
        faulty(tmp_path, buggy).learn()
    assert not isinstance(caught.value, SparringError) and caught.traceback[-1].name == "buggy"
    assert kept(tmp_path)[-1] == 2 * UPDATE


@posix_only
def test_an_env_that_hangs_is_named_and_the_run_is_saved(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARRING_WORKER_TIMEOUT", "1")
    monkeypatch.setattr("training.saving.SNAPSHOT_AGE_IN_COSTS", 0)
    hanging = at_step(STEP_IN_THIRD_UPDATE, lambda env: time.sleep(20))
    with pytest.raises(SparringError, match=r"at step 1\d\d.*SPARRING_WORKER_TIMEOUT"):
        learner(tmp_path, hanging, eval_every="1M", checkpoint_every="1M").learn(9 * UPDATE)
    assert kept(tmp_path) == [2 * UPDATE]


@pytest.mark.parametrize(
    ("settings", "lower"),
    [
        ({"trunk_channels": 10**6}, "trunk_channels"),
        ({"steps_per_update": 10**9}, "steps_per_update"),
    ],
)
def test_a_run_that_cannot_fit_is_refused_before_it_allocates(tmp_path, settings, lower):
    class Wide(Pointing):
        def __init__(self):
            super().__init__()
            self.observation_space = gym.spaces.Box(0, 1, (1 << 20,), np.uint8)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return np.zeros(1 << 20, np.uint8), {}

    with pytest.raises(SparringError, match=rf"needs [\d,]+ MB.*Lower {lower}"):
        learner(tmp_path / "run", Wide, n_envs=1, **settings).learn()
    assert not (tmp_path / "run").exists()


def test_a_users_env_steps_on_the_thread_that_called_learn(tmp_path):
    database = sqlite3.connect(":memory:")
    with contextlib.closing(database):
        builder = lambda: Pointing(on_step=lambda env: database.execute("select 1"))  # noqa: E731
        assert learner(tmp_path, builder, actor_groups=2).learn(UPDATE).finished


@pytest.mark.parametrize(
    ("device", "settings", "expected"),
    [
        ("cuda", {}, (2, True)),
        ("cuda", {"env": "orbit/Duel-v0", "opponent": "self"}, (2, True)),
        ("cuda", {"env": "orbit/Duel-v0", "opponent": print}, (1, False)),
        ("cuda", {"env_args": {"reward": print}}, (1, False)),
        ("cuda", {"env_args": {"reward": print}, "actor_groups": 2}, (2, False)),
        ("cuda", {"env": "harness/Game-v0"}, (1, False)),
        ("cuda", {"env": Pointing, "workers": 4}, (1, False)),
        ("cuda", {"env": Pointing, "workers": 4, "actor_groups": 2}, (2, True)),
        ("cuda", {"env": Pointing, "workers": 1, "actor_groups": 2}, (2, False)),
        ("mps", {"env": "orbit/Duel-v0", "opponent": "self"}, (1, False)),
        ("mps", {"actor_groups": 2}, (2, False)),
    ],
)
def test_only_what_is_safe_there_steps_on_other_threads(device, settings, expected):
    assert actor_groups(Settings(**settings), device) == expected
