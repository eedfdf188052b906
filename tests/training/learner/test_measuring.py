"""The throughput gate and autotuning."""

import copy
import json
import math
import shutil
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from envs.errors import SparringError
from envs.spec import unpack_masks
from tests.training.learner.toys import ENV_ID, SMALL, learner
from training import Learner, autotune, gate, machine
from training.autotune import OutOfTime, Trial, search
from training.gate import Evidence, judge, read_temperatures
from training.maskable_ppo import main
from training.ppo import algorithm
from training.ppo.model import PackedPPO
from training.settings.schema import CommandFlags, Settings

HERE = Path(__file__).parent
FLAGS = [f"--env={ENV_ID}", *(f"--{name.replace('_', '-')}={n}" for name, n in SMALL.items())]
GOOD = Evidence(
    seconds=2,
    reported=200,
    played=200,
    due=200,
    optimized=400,
    updates=2,
    memory={"host": [(100, 1000)] * 2},
    temperatures=[60],
)
START = Settings(
    env="slay/Combat-v2",
    threads=1,
    n_envs=64,
    actor_groups=1,
    steps_per_update=4096,
    ppo_batch_size=512,
    ppo_minibatch_size=512,
)


def run_gate(run, rate, *more):
    brief = ["--warmup-duration=0.001", "--benchmark-duration=0.2", f"--save-dir={run}"]
    return main([*FLAGS, *brief, f"--throughput-gate={rate}", *more])


def not_passed(**evidence):
    flags, settings = CommandFlags(throughput_gate=100), Settings(ppo_epochs=2)
    checks = judge(replace(GOOD, **evidence), settings, flags, "cuda")
    return {name: each["status"] for name, each in checks.items() if each["status"] != "passed"}


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ({}, {}),
        ({"seconds": 2.01}, {"speed": "failed"}),
        ({"reported": 201}, {"accounting": "failed"}),
        ({"due": 199}, {"accounting": "failed"}),
        ({"illegal": 1}, {"legality": "failed"}),
        ({"env_failures": 1}, {"legality": "failed"}),
        ({"lag": 1}, {"lag": "failed"}),
        ({"not_finite": 1}, {"finite_losses": "failed"}),
        ({"memory": {"host": [(100, 1000), (120, 1000)]}}, {"memory": "failed"}),
        ({"memory": {"gpu": [(990, 1000)] * 2}}, {"memory": "failed"}),
        ({"memory": {}}, {"memory": "not run"}),
        ({"temperatures": [60, 90]}, {"temperature": "failed"}),
        ({"temperatures": []}, {"temperature": "not run"}),
        ({"sensor_fault": "gone"}, {"temperature": "not run"}),
    ],
)
def test_each_check_fails_on_its_own_fault(evidence, expected):
    assert not_passed(**evidence) == expected


def test_with_no_updates_nothing_passes():
    assert list(not_passed(updates=0).values()) == ["not run"] * 7


def test_a_missing_temperature_tool_is_a_fault(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(uuid="0"))
    seen = Evidence()
    read_temperatures(torch.device("cuda", 0), seen, threading.Event())
    assert "nvidia-smi" in seen.sensor_fault


@pytest.mark.parametrize("pipeline", [{}, {"max_policy_lag": 1, "actor_groups": 2}])
def test_only_a_passed_report_for_these_settings_lets_a_run_start(tmp_path, capsys, pipeline):
    report = tmp_path / "gate.json"
    more = [f"--{name.replace('_', '-')}={value}" for name, value in pipeline.items()]
    with pytest.raises(SparringError, match="is missing"):
        learner(tmp_path, require_gate=report, **pipeline)

    assert run_gate(tmp_path, 1, *more) == 0
    assert json.loads(capsys.readouterr().out)["checks"]["legality"]["audited"] >= 128
    assert learner(tmp_path, require_gate=report, resume=False, **pipeline).steps == 0
    with pytest.raises(SparringError, match="is for n_envs=8, but this run has 4"):
        learner(tmp_path, require_gate=report, n_envs=4, **pipeline)

    assert run_gate(tmp_path, "1G", *more) == 1
    report.write_text(json.dumps(json.loads(report.read_text()) | {"passed": True}))
    with pytest.raises(SparringError, match="not a pass on speed"):
        learner(tmp_path, require_gate=report, **pipeline)


def test_a_gate_that_meets_a_nan_fails(tmp_path):
    assert run_gate(tmp_path, 1, "--env-arg=prize=nan") == 1
    assert "NaN" in json.loads((tmp_path / "gate.json").read_text())["fault"]


def failed_checks(run, *flags):
    assert run_gate(run, 1, *flags) == 1
    checks = json.loads((run / "gate.json").read_text())["checks"]
    return [name for name, check in checks.items() if check["status"] == "failed"]


def test_actors_that_never_get_new_weights_fail_the_lag_check(tmp_path, monkeypatch):
    ready = PackedPPO.ready_actors

    def ready_all_but_the_weights(model):
        stale = copy.deepcopy(model.acting_network.state_dict())
        ready(model)
        model.acting_network.load_state_dict(stale)

    monkeypatch.setattr(PackedPPO, "ready_actors", ready_all_but_the_weights)
    assert failed_checks(tmp_path, "--max-policy-lag=1") == ["lag"]


def test_a_loss_that_is_not_finite_fails_its_check(tmp_path, monkeypatch):
    real = algorithm.ppo_gradients
    monkeypatch.setattr(
        algorithm, "ppo_gradients", lambda head, values, *rest: real(head, values / 0, *rest)
    )
    assert failed_checks(tmp_path) == ["finite_losses"]


def test_an_action_outside_its_mask_fails_the_legality_check(tmp_path, monkeypatch):
    step = gate._AuditedBatch.step

    def step_outside_the_mask(batch, actions, where=None):
        masks = unpack_masks(batch.buffers.masks[:, 0], batch.spec.mask_bits)
        step(batch, masks.argmin(axis=1).reshape(actions.shape).astype(actions.dtype), where)

    monkeypatch.setattr(gate._AuditedBatch, "step", step_outside_the_mask)
    assert failed_checks(tmp_path) == ["legality"]


def test_a_report_in_format_version_1_is_read(tmp_path, monkeypatch):
    report = json.loads((HERE / "version_1" / "gate.json").read_text())
    monkeypatch.setattr(gate, "usable_cores", lambda: report["for"]["cores"])
    names = {*gate.SPEED_SETTINGS, "threads", "device"} & set(report["for"])
    same = {name: report["for"][name] for name in names}
    gate.require_gate(str(HERE / "version_1" / "gate.json"), Settings(**same))
    (tmp_path / "newer.json").write_text(json.dumps(report | {"version": 2}))
    with pytest.raises(SparringError, match="version 2"):
        gate.require_gate(str(tmp_path / "newer.json"), Settings(**same))


def test_the_search_climbs_to_the_peak_and_leaves_fixed_settings_alone(monkeypatch):
    def measure(settings):
        peak = {"threads": 4, "n_envs": 256, "actor_groups": 2, "ppo_minibatch_size": 128}
        distance = sum(abs(math.log2(getattr(settings, name) / peak[name])) for name in peak)
        return Trial(settings, 2**-distance)

    monkeypatch.setattr(autotune, "usable_cores", lambda: 16)
    assert search(START, measure, fixed=[])[1].rate == 1
    best = search(START, measure, fixed=["n_envs"])[1].settings
    assert (best.n_envs, best.threads) == (64, 4)


@given(st.lists(st.floats(1, 1e9), min_size=1, max_size=60).map(sorted))
def test_whatever_is_measured_the_search_tries_only_sane_settings(rates):
    def measure(settings):
        if not rates:
            raise OutOfTime
        return Trial(settings, rates.pop(0))

    trials, best = search(START, measure, fixed=[])
    assert best.rate * autotune.MIN_GAIN >= max(each.rate for each in trials)
    for tried in (each.settings for each in trials):
        assert 1 <= tried.threads <= machine.usable_cores()
        assert 1 <= tried.actor_groups <= tried.n_envs <= tried.steps_per_update / 16
        assert 1 <= tried.ppo_minibatch_size <= tried.ppo_batch_size <= tried.steps_per_update / 4


def test_the_winner_becomes_the_default_for_new_runs_only(run, tmp_path, monkeypatch, capsys):
    timed_trials = autotune._timed_trials

    def favouring_more_envs(budget, clock, advance):
        assert timed_trials(budget, clock, advance)(Settings(env=ENV_ID, **SMALL)).rate > 0
        return lambda settings: Trial(settings, min(settings.n_envs, 2 * Settings.n_envs))

    monkeypatch.setattr(autotune, "TRIALS_IN_BUDGET", math.inf)
    monkeypatch.setattr(autotune, "_timed_trials", favouring_more_envs)
    assert main([f"--env={ENV_ID}", "--autotune", "1h"]) == 0
    assert json.loads(capsys.readouterr().out)["tuned"]["n_envs"] == 2 * Settings.n_envs
    assert Learner(ENV_ID, save_dir=tmp_path / "new").settings.n_envs == 2 * Settings.n_envs
    assert Learner(save_dir=run).settings.n_envs == SMALL["n_envs"]


def build_env():
    pass


def test_a_users_own_env_is_tuned_under_its_name(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARRING_CONFIG_DIR", str(tmp_path))
    machine.save_tuned(Settings(env=build_env, device="cpu"), {"n_envs": 5})
    assert machine.load_tuned(Settings(env=build_env, device="cpu")) == {"n_envs": 5}
    assert machine.load_tuned(Settings(env=lambda: None, device="cpu")) == {}


def test_a_tuning_in_format_version_1_is_read(tmp_path, monkeypatch):
    shutil.copy(HERE / "version_1" / "autotune.json", tmp_path)
    monkeypatch.setenv("SPARRING_CONFIG_DIR", str(tmp_path))
    assert Learner(ENV_ID, save_dir=tmp_path / "run", device="cpu").settings.n_envs == 128
