"""Which device a run gets, and the sizes that come with it."""

import pytest
import torch
from torch import nn

from training import placement
from training.placement import Costs, gpu_pays, measure_costs, placed
from training.settings.layers import read_given, resolve
from training.settings.stored import store
from training.shards import plan

SLAY = {"env": "slay/Combat-v2"}


def settings_of(given, stored=None):
    return resolve(read_given(None, given), stored)


def sizes(settings):
    names = ("n_envs", "steps_per_update", "ppo_batch_size", "timestep_limit")
    return tuple(getattr(settings, name) for name in names)


@pytest.mark.parametrize(
    ("given", "cores", "env", "gradient", "expected"),
    [
        # The costs, in microseconds, and the winners were measured on 16 cores beside an H100.
        (SLAY, 16, 1.2, 8.6, False),
        ({"env": "tank/Duel-v0"}, 16, 2.3, 3.0, False),
        ({"env": "civ/Duel-v0", "duration": "10m"}, 16, 1.3, 17, True),
        ({"env": "CartPole-v1"}, 16, 43.6, 2.7, False),
        (SLAY | {"n_envs": 32768, "ppo_batch_size": 16384}, 16, 1.2, 8.6, True),
        (SLAY, 2, 1.2, 8.6, True),
        (SLAY | {"algorithm": "alphazero", "duration": "1h"}, 2, 1.2, 8.6, False),
        (SLAY | {"total_steps": "200k"}, 2, 1.2, 8.6, False),
        ({"env": "CartPole-v1", "architecture": nn.Identity}, 16, 43.6, 2000, True),
    ],
)
def test_auto_takes_a_gpu_only_where_it_wins(given, cores, env, gradient, expected, monkeypatch):
    monkeypatch.setattr(plan, "usable_cores", lambda: cores)
    assert gpu_pays(settings_of(given), Costs(env / 1e6, gradient / 1e6, True), cores) == expected


def test_a_named_device_stays_and_a_small_run_leaves_the_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(placement, "measure_costs", lambda _: Costs(1e-5, 1e-6, True))
    for asked, expected in (("auto", "cpu"), ("cuda", "cuda")):
        assert placed(settings_of({"env": "CartPole-v1", "device": asked})).device == expected


def test_measuring_tells_a_large_network_from_a_small_one_and_changes_neither():
    large = nn.Sequential(nn.Linear(4, 1024), nn.BatchNorm1d(1024), nn.Linear(1024, 1024))
    before = {name: each.clone() for name, each in large.state_dict().items()}
    costs = [
        measure_costs(settings_of({"env": "CartPole-v1", "architecture": each}))
        for each in (large, "auto")
    ]
    assert costs[0].gradient > 3 * costs[1].gradient
    torch.testing.assert_close(large.state_dict(), before)
    assert all(each.grad is None for each in large.parameters())


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, (4096, 131_072, 8192, 112_000_000)),
        ({"duration": "1h"}, (4096, 131_072, 8192, None)),
        ({"total_steps": "60M"}, (2048, 65_536, 4096, 60_000_000)),
        ({"total_steps": "1M"}, (1024, 32_768, 2048, 1_000_000)),
        ({"n_envs": 64}, (64, 32_768, 2048, 28_000_000)),
        ({"device": "auto"}, (1024, 32_768, 2048, 28_000_000)),
    ],
)
def test_a_gpu_enlarges_a_preset_and_never_takes_fewer_optimiser_steps(given, expected):
    assert sizes(settings_of(SLAY | {"device": "cuda"} | given)) == expected


@pytest.mark.parametrize(("first", "second"), [("cpu", "cuda"), ("cuda", "cpu"), ("cuda", "cuda")])
def test_a_stored_run_keeps_its_sizes_on_any_device(first, second):
    began = settings_of(SLAY | {"device": first})
    assert store(settings_of({"device": second}, store(began))) == store(began)
