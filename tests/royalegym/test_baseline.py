"""The RoyaleLearn that the benchmark times. See .ci/royalegym."""

import json

import pytest

from evaluation import benchmark
from training.games import royale

royalelearn = pytest.importorskip("royalelearn", reason="needs the royalegym extra and Python 3.12")


def test_an_update_counts_the_steps_that_their_envs_took(monkeypatch, capsys):
    from royalegym import ClashParallelEnv

    learner, step, ticks = royalelearn.Learner, ClashParallelEnv.step, []

    def small(build_env, **given):
        assert set(given) == {"threads", "device", "save_dir"}
        return learner(build_env, n_envs=2, steps_per_update=32, ppo_epochs=1, **given)

    def counted(env, actions):
        ticks.append(env.decision_ticks)
        return step(env, actions)

    monkeypatch.setattr(royalelearn, "Learner", small)
    monkeypatch.setattr(ClashParallelEnv, "step", counted)
    with royale.open_royalelearn(1, "cpu") as update:
        # The first also plays each battle ahead by some steps, and the benchmark does not time it.
        update()
        ticks.clear()
        assert update() == len(ticks) == 32
    assert {count * 50 for count in ticks} == {royale.STEP_MS}

    flags = "--env royale/Battle-v0 --train --duration 0.001s --num-envs 2 --sizes 2"
    monkeypatch.setattr("training.speed.training_rates", lambda given, seconds: {})
    assert benchmark.main(flags.split()) == 0
    result = json.loads(capsys.readouterr().out)["baseline_trainer"]
    assert result["name"] == "RoyaleLearn" and "new" in result["ours"]


@pytest.mark.parametrize(("options", "steps"), [({}, 1), ({"decision_ms": 250}, 0.5)])
def test_our_moves_are_counted_in_their_steps(options, steps):
    assert royale.steps_per_move(options) == steps
