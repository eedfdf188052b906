"""Training in several processes."""

import math
import os
import signal
import subprocess
import sys
import time
import weakref
from dataclasses import replace

import gymnasium as gym
import psutil
import pytest
import torch
from gymnasium.envs.registration import EnvSpec, WrapperSpec
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3.common.callbacks import ConvertCallback

from envs.errors import SparringError
from tests.conftest import ROOT
from tests.training.learner.toys import Pointing, kept, metrics, newest, tensors
from training import Learner
from training.monitor import Monitor
from training.ppo import algorithm as ppo
from training.ppo.rollout import Samples
from training.progress import Progress
from training.runs import checkpoints
from training.settings.layers import resolve
from training.settings.schema import Settings
from training.shards import launch, local, plan
from training.shards.fleet import Fleet, Gone, InProcess
from training.shards.host import Host
from training.shards.local import local_trainer
from training.shards.trainer import ShardedTrainer

ENV = "connect_four/Duel-v0"
SMALL = {
    **{"n_envs": 9, "steps_per_update": 72, "ppo_batch_size": 48, "ppo_epochs": 2, "threads": 3},
    **{"ppo_minibatch_size": None, "trunk_channels": 8, "trunk_blocks": 0, "critic_hidden": 8},
}
UPDATE = 216
#: With all that may change between two updates.
LEAGUE = SMALL | {
    **{"steps_per_update": UPDATE, "ppo_batch_size": UPDATE // 4},
    **{"opponent": "random:1,self:2", "pool_size": 2, "snapshot_every": 2 * UPDATE},
    **{"eval_every": 3 * UPDATE, "eval_games": 7, "value_warmup_updates": 4, "verbose": 0},
    **{
        "curriculum": {"stages": [{"steps": 7 * UPDATE}, {"options": {}}]},
        "total_steps": 9 * UPDATE,
    },
    **{"policy_lr": "linear:1e-2:0", "ppo_ent_coef": "linear:0.1:0", "checkpoint_every": UPDATE},
}


def after_update(monkeypatch, actions):
    """Calls `actions[number](trainer)` once that update has been logged."""
    report = Monitor.report

    def reporting(monitor, collected, row):
        report(monitor, collected, row)
        actions.pop(row["updates"], lambda _: None)(monitor.trainer)

    monkeypatch.setattr(Monitor, "report", reporting)


def start_workers(trainer):
    trainer.start_workers()
    trainer.wait_for_workers()


def rest(resting):
    return lambda trainer: setattr(trainer.workers[0], "is_resting", resting)


def repeatable(run):
    varying = ("seconds", "_per_s", "_mb", "processes")
    rows = [{key: row[key] for key in row if not key.endswith(varying)} for row in metrics(run)]
    return rows, tensors(newest(run)), tensors(run / "best")


def test_a_run_has_the_same_bits_wherever_its_shards_are_and_outlives_a_worker(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(local.LocalTrainer, "_review", lambda trainer: None)
    monkeypatch.setattr(local, "count_workers", lambda shards: 1)
    Learner(ENV, save_dir=tmp_path / "alone", **LEAGUE).learn()
    assert {row["processes"] for row in metrics(tmp_path / "alone")} == {1}

    run, workers = tmp_path / "joined", []

    def kill(trainer):
        workers.append(trainer.workers[0].process.popen)
        workers[0].kill()

    after_update(monkeypatch, {2: start_workers, 4: rest(True), 5: rest(False), 8: kill})
    with pytest.raises(SparringError, match=r"worker process \d+ died") as caught:
        Learner(ENV, save_dir=run, **LEAGUE | {"checkpoint_every": 7 * UPDATE}).learn()
    assert str(workers[0].pid) in str(caught.value)
    assert [row["processes"] for row in metrics(run)][:7] == [1, 1, 2, 2, 1, 2, 2]
    checkpoints.verify(newest(run))
    Learner(ENV, save_dir=run, **LEAGUE).learn()
    assert repeatable(run) == repeatable(tmp_path / "alone")


def test_the_shards_gradients_add_up_to_that_of_the_whole_batch():
    settings = resolve({"env": ENV, **SMALL, "ppo_batch_size": 72, "ppo_epochs": 1})
    with local_trainer(settings, is_long=False) as trainer:
        model, shards = trainer.model, trainer.fleet.links[0]._host._shards
        model.begin_iteration(settings := replace(settings, ppo_ent_coef=0.01))
        held = trainer.algorithm.collect(model, None, ppo.never).experience
        for shard in shards.values():  # Each is normalised alone, so they are made alike first.
            own = shard.samples.advantages
            own.copy_((own - own.mean()) / own.std())
        assert list(trainer._gradients(model, held, ppo.never)) == [72]
        found = model.learner.gradient.buffer.clone()

        parts = [shard.samples.tensors() for shard in shards.values()]
        whole = Samples.from_tensors({key: torch.cat([p[key] for p in parts]) for key in parts[0]})
        model.learner.gradient.buffer.zero_()
        ppo.add_gradient(model.learner, settings, 1.0, whole, torch.tensor(0.01))
        assert found.abs().max() > 0.01
        torch.testing.assert_close(found, model.learner.gradient.buffer, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("threads", [2, 3, 5])
def test_shards_take_the_optimiser_steps_and_the_samples_of_one_process(threads):
    sizes = {"n_envs": 10, "steps_per_update": 640, "ppo_batch_size": 80, "threads": threads}
    with local_trainer(resolve({"env": ENV, **SMALL, **sizes}), is_long=False) as trainer:
        _, updated = trainer.iterate()
    assert (trainer.groups, updated.optimizer_steps, updated.samples) == (threads, 16, 1280)
    # Seven columns, all but equally likely to a new policy.
    assert updated.entropy == pytest.approx(math.log(7), abs=0.05)


class Mortal(InProcess):
    """Dies at its first call of a method, with all that it holds."""

    def __init__(self, setup, dies_at):
        super().__init__(Host(setup))
        self.dies_at, self.is_dead = dies_at, False

    def is_ready(self):
        return not self.is_dead

    def send(self, request, weights):
        self.request, self.weights = request, weights

    def receive(self, stop):
        if any(method is self.dies_at for method, *_ in self.request.calls.values()):
            self.is_dead = True
            raise Gone
        return self._host.answer(self.request, self.weights, stop)


@pytest.mark.parametrize("learns", [True, False])
@pytest.mark.parametrize("dies_at", [Host.collect, Host.first_gradient, Host.next_gradient])
def test_a_lost_host_costs_an_update_none_of_its_samples(dies_at, learns):
    class Losing(ShardedTrainer):
        def connect(self, setup):
            return [Mortal(setup, None), Mortal(setup, dies_at)]

    trainer = Losing(resolve({"env": ENV, **SMALL, "threads": 1}))
    trainer.split(3, learns, threads=1)
    with trainer:
        for _ in range(2):
            collected, updated = trainer.iterate()
            assert (collected.decisions, updated.samples, updated.optimizer_steps) == (72, 144, 4)
        assert trainer.fleet.links[1].is_dead == (learns or dies_at is Host.collect)


def test_a_run_resumes_with_another_number_of_shards(tmp_path, capsys):
    settings = SMALL | {"save_dir": tmp_path, "eval_games": 2}
    for updates, threads in enumerate((3, 3, 1, 2), start=1):
        Learner(ENV, **settings | {"threads": threads}).learn(updates * 72)
        assert ("fresh ones start" in capsys.readouterr().err) == (updates > 2)
    assert [row["steps"] for row in metrics(tmp_path)] == [72, 144, 216, 288]


def test_a_finished_runs_model_can_go_on_with_stocks_own_learn(tmp_path):
    model = Learner(ENV, save_dir=tmp_path, eval_games=2, verbose=0, **SMALL).learn(72).model
    before = model.network.critic[0].weight.clone()
    model.learn(8)
    assert not torch.equal(model.network.critic[0].weight, before)


def test_a_closed_trainer_is_freed_at_once():
    with local_trainer(resolve({"env": ENV, **SMALL}), is_long=False) as trainer:
        trainer.iterate()
    freed = weakref.ref(trainer)
    del trainer
    assert freed() is None


def test_workers_rest_while_waiting_for_them_costs_more_than_their_work(monkeypatch):
    monkeypatch.setattr(local, "count_workers", lambda shards: 1)
    monkeypatch.setattr(local.LocalTrainer, "start_workers", lambda trainer: None)
    with local_trainer(resolve({"env": ENV, **SMALL}), is_long=False) as trainer:
        trainer.iterate()
        (own, worker), resting = trainer.fleet.links, []
        for waited, idle in ((1.1, 0), (0.9, 0), (1.1, 0), (1.1, 0), (0, 0), (0, 1e6)):
            monkeypatch.setattr(local, "idle_seconds", lambda idle=idle: idle)
            own.seconds, worker.seconds = 1, waited
            trainer._review()
            resting.append(worker.is_resting)
    assert resting == [False, False, False, True, True, False]


def spawn_nothing(*_):
    return subprocess.Popen([sys.executable, "-S", "-c", ""], stdin=subprocess.PIPE)


def run_out(*_):
    raise OSError("no more")


@pytest.mark.parametrize(
    "failing", [None, "launch.spawn", "launch.new_handle", "worker.map_shared"]
)
def test_a_worker_that_cannot_start_leaves_its_shard_with_the_trainer(monkeypatch, capsys, failing):
    monkeypatch.setattr(launch, "spawn", spawn_nothing)
    if failing:
        monkeypatch.setattr(f"training.shards.{failing}", run_out)
    monkeypatch.setattr(local, "MIN_IDLE_CORES", 0)
    for module in (launch, local):
        monkeypatch.setattr(module, "count_workers", lambda shards: 1)
    settings = resolve({"env": "CartPole-v1", "device": "cpu", **SMALL})
    with (
        launch.launched_early(settings, Progress()) as launched,
        local_trainer(settings, launched=launched) as trainer,
    ):
        assert trainer.iterate()[0].decisions == 72
        assert trainer.memory()["host"][0] > 0
    assert "could not start" in capsys.readouterr().err


def test_a_frozen_program_does_not_start_itself_as_a_worker(monkeypatch):
    monkeypatch.setattr(plan, "usable_cores", lambda: 4)
    monkeypatch.setattr(plan, "WORKER_BYTES", 1)
    assert plan.count_workers(4) == 3
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    assert plan.count_workers(4) == 0


@pytest.mark.parametrize(
    ("own", "shards"),
    [
        ({"kwargs": {"sutton_barto_reward": True}}, 3),
        ({"kwargs": {"sutton_barto_reward": object()}}, 1),
        ({"additional_wrappers": (WrapperSpec("Mine", "my_game:Mine", {}),)}, 1),
    ],
)
def test_a_registration_with_a_users_code_stays_in_the_process(monkeypatch, own, shards):
    spec = EnvSpec("Own-v0", gym.spec("CartPole-v1").entry_point, **own)
    monkeypatch.setitem(gym.registry, spec.id, spec)
    assert plan.count_shards(Settings(env=spec.id, **SMALL), "cpu") == shards


@pytest.mark.parametrize(
    ("given", "device", "shards"),
    [
        ({}, "cpu", 4),
        ({"env": "CartPole-v1"}, "cpu", 4),
        ({"env": "harness/Game-v0", "env_args": {"command": ["game", "-x"]}}, "cpu", 4),
        ({"env": "harness/Game-v0", "env_args": {"encoder": "my_game:Encoder"}}, "cpu", 1),
        ({"threads": 1}, "cpu", 1),
        ({"threads": 6}, "cpu", 6),
        ({"ppo_batch_size": 64}, "cpu", 2),
        ({"n_envs": 8}, "cpu", 2),
        ({}, "cuda", 1),
        ({"env": Pointing}, "cpu", 1),
        ({"env": "Pointing-v0", "threads": 2}, "cpu", 1),
        ({"env": "CartPole-v1", "workers": 2}, "cpu", 1),
        ({"env_args": {"reward": print}}, "cpu", 1),
        ({"opponent": print}, "cpu", 1),
        ({"architecture": torch.nn.Identity}, "cpu", 1),
        ({"extensions": [ConvertCallback(None)]}, "cpu", 1),
        ({"max_policy_lag": 1}, "cpu", 1),
        ({"stock": True}, "cpu", 1),
    ],
)
def test_all_cores_are_used_unless_something_must_stay_in_the_process(
    monkeypatch, given, device, shards
):
    monkeypatch.setattr(plan, "usable_cores", lambda: 4)
    large = {"n_envs": 256, "steps_per_update": 8192, "ppo_batch_size": 2048}
    assert plan.count_shards(Settings(**large | given), device) == shards


@given(st.integers(1, 5), st.integers(1, 9), st.lists(st.sets(st.integers(1, 4)), max_size=5))
def test_a_shard_is_with_one_host_and_comes_to_its_own_with_its_games(hosts, shards, arrivals):
    class Keeper(InProcess):
        def __init__(self, ready):
            self.ready, self.games = ready, {}

        def is_ready(self):
            return self.ready

        def receive(self, stop):
            return {n: self.call(n, *call) for n, call in self._request.calls.items()}

        def call(self, shard, method, saved=None):
            assert self.ready
            if method is Host.leave:
                return self.games.pop(shard)
            self.games[shard] = saved or self.games.get(shard, 0) + 1
            return self.games[shard]

    links = [Keeper(ready=not number) for number in range(hosts)]
    fleet = Fleet(links, shards)
    for played, arriving in enumerate([*arrivals, range(hosts)], start=1):
        for number in arriving:
            links[number % hosts].ready = True
        fleet.rebalance(ppo.never)
        calls = dict.fromkeys(range(shards), (Host.collect,))
        assert fleet.run(calls, ppo.never) == [played] * shards
    assert [sorted(link.games) for link in links] == [
        list(range(first, shards, hosts)) for first in range(hosts)
    ]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_script_with_no_guard_uses_a_worker_and_a_signal_leaves_none(tmp_path, number):
    script, run = tmp_path / "script.py", tmp_path / "run"
    script.write_text(
        "import training.shards.local as local\nfrom training import Learner\n"
        "local.count_workers, local.MIN_IDLE_CORES = lambda shards: 1, 0\nprint('began')\n"
        f"Learner('CartPole-v1', save_dir={str(run)!r}, threads=2).learn('1B')\n"
    )
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(
        [sys.executable, script], env=variables, stdout=subprocess.PIPE, process_group=0
    ) as trainer:
        try:
            while trainer.poll() is None and not kept(run):
                time.sleep(0.05)
            assert len(psutil.Process(trainer.pid).children()) == 1
        finally:
            os.killpg(trainer.pid, number)
        # The worker has this pipe too, so it closes only once both have gone.
        assert trainer.communicate(timeout=100)[0] == b"began\n"
    assert metrics(run)[0]["processes"] == 2
    if number == signal.SIGINT:
        assert (trainer.returncode, kept(run)[-1]) == (0, metrics(run)[-1]["steps"])
