"""That a baseline trainer is timed in the same unit as ours. Its speed is no matter for a test."""

import json
from contextlib import contextmanager
from dataclasses import replace

import pytest

from evaluation import benchmark
from evaluation.timing import median_rates
from training import speed
from training.games import Baseline, tank

SMALL = {"env": "tank/Duel-v0", "n_envs": 4, "steps_per_update": 32, "ppo_epochs": 1, "threads": 1}


@contextmanager
def open_rival(threads, device):
    yield lambda: 16


RIVAL = Baseline("Rival", "json", "rival", open_rival, lambda options: 3)


def test_trainers_take_turns_and_their_first_updates_do_not_count():
    now, order = [0.0], []

    def trainer(name, steps, costs):
        def update():
            order.append(name)
            now[0] += next(costs)
            return steps

        return update

    updates = {"a": trainer("a", 10, iter([99, 1, 1, 1, 1])), "b": trainer("b", 8, iter([9, 4, 8]))}
    assert median_rates(updates, 4, 2, lambda: now[0]) == {"a": 10, "b": 1.5}
    assert "".join(order) == "ab" + "aab" * 2


def test_our_moves_are_counted_in_the_baselines_steps(monkeypatch, capsys):
    monkeypatch.setattr(tank, "TRAINING", replace(tank.TRAINING, baseline=RIVAL))
    monkeypatch.setattr(speed, "median_rates", lambda works, *_: {k: f() for k, f in works.items()})
    result = speed.baseline_rates(SMALL, 1)
    # A tank always has a choice, so a move is a decision.
    ours = {"steps_per_cpu_s": 3 * 32, "times": 6}
    assert result == {
        "name": "Rival",
        "steps_per_cpu_s": 16,
        "ours": {"new": ours, "pretrained": ours},
    }

    monkeypatch.setattr(speed, "training_rates", lambda given, seconds: {})
    monkeypatch.setattr(speed, "baseline_rates", lambda given, seconds: result)
    flags = "--env tank/Duel-v0 --train --duration 0.001s --num-envs 2 --sizes 2"
    assert benchmark.main(flags.split()) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["baseline_trainer"] == result and "Rival, with its defaults" in err


def test_a_baseline_that_is_not_installed_is_left_out_with_a_word(monkeypatch):
    assert speed.baseline_rates(SMALL, 1) == {}
    missing = replace(RIVAL, package="no_such")
    monkeypatch.setattr(tank, "TRAINING", replace(tank.TRAINING, baseline=missing))
    with pytest.warns(UserWarning, match="Timing Rival needs"):
        assert speed.baseline_rates(SMALL, 1) == {}
