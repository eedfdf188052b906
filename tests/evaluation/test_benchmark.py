"""That the benchmark counts and reports. How fast anything is, is no matter for a test."""

import json

import pytest

from envs.errors import SparringError
from evaluation import benchmark
from evaluation.timing import median_rates
from training.speed import engine_bound, training_rates


def test_a_rate_is_the_work_over_the_time_and_leaves_out_the_warm_up():
    now, costs = [0.0], iter([50, 2, 2, 90, 2, 2])

    def work():
        now[0] += next(costs)
        return 10

    assert median_rates({"work": work}, 1, clock=lambda: now[0]) == {"work": 5}


def test_the_command_reports_every_row(capsys):
    assert benchmark.main(["--duration", "0.01s", "--threads", "2", "--num-envs", "32"]) == 0
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert result["engine_steps_per_s"] > 0 and "heuristic" in err
    own = {"threads": 2, "num_envs": 32, "steps_per_s": result["env_steps_per_s"]}
    assert own in result["batches"]


def test_the_views_are_timed_beside_their_batch(capsys):
    small = ["--duration", "0.001s", "--num-envs", "2", "--sizes", "2", "--views"]
    assert benchmark.main(["--env", "tank/Duel-v0", *small]) == 0
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert set(result["step_microseconds"]) == {"batch", "gymnasium", "parallel", "aec", "fork"}
    (vector,) = result["vector_steps_per_s"]
    assert f"{vector['make_vec_env']:,}" in err and "PettingZoo, AEC" in err


def test_all_is_the_first_env_of_each_game(capsys, monkeypatch):
    some = ("slay/Combat-v2", "slay/Run-v4", "tank/Duel-v0", "tank/Melee-v0")
    monkeypatch.setattr(benchmark, "GAME_IDS", some)
    small = ["--duration", "0.001s", "--num-envs", "2", "--sizes", "2"]
    assert benchmark.main(["--env", "all", *small]) == 0
    out, err = capsys.readouterr()
    result = json.loads(out)
    timed = {each["env"]: each["env_steps_per_s"] for each in result["envs"]}
    assert list(timed) == ["slay/Combat-v2", "tank/Duel-v0"]
    table = err.partition("Steps a second")[2]
    assert all(env in table and f"{rate:,}" in table for env, rate in timed.items())


def test_training_is_timed_beside_stock():
    small = {"n_envs": 16, "steps_per_update": 128, "ppo_batch_size": 64, "threads": 1}
    rates = training_rates(small, 0.01)
    parts = 1 / rates["collect_steps_per_s"] + 1 / rates["update_steps_per_s"]
    assert rates["train_steps_per_s"] == pytest.approx(1 / parts)
    assert rates["stock_train_steps_per_s"] > 0


def test_training_is_timed_beside_an_engine_that_is_not_ours():
    small = {"env": "royale/Battle-v0", "n_envs": 1, "steps_per_update": 16, "trunk_channels": 4}
    bound = engine_bound(small, 0)
    assert bound["engine_bound_steps_per_s"] > 0 and 0 < bound["share_of_engine_bound"] < 1
    assert engine_bound({"env": "tank/Duel-v0"}, 0) == {}


def test_a_game_that_stock_cannot_mask_is_timed_without_it(capsys, monkeypatch):
    small = {"n_envs": 4, "steps_per_update": 64, "ppo_batch_size": 64}
    monkeypatch.setattr(
        "training.speed.training_rates", lambda given, time: training_rates(given | small, time)
    )
    monkeypatch.setattr("training.speed.seconds_to_first_update", lambda given: 1)
    flags = ["--env", "civ/Duel-v0", "--duration", "0.001s", "--num-envs", "2", "--sizes", "2"]
    assert benchmark.main([*flags, "--train"]) == 0
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert result["train_steps_per_s"] > 0 and result["stock_train_steps_per_s"] is None
    assert "cannot run" in err


def test_gymnasiums_own_env_is_timed_on_two_cores_and_on_one(capsys, monkeypatch):
    monkeypatch.setattr("training.shards.local.count_workers", lambda shards: 0)
    small = {"n_envs": 4, "steps_per_update": 64, "ppo_batch_size": 64}
    monkeypatch.setattr(
        "training.speed.training_rates", lambda given, time: training_rates(given | small, time)
    )
    flags = "--env CartPole-v1 --duration 0.001s --num-envs 2 --sizes 2 --train --threads 2"
    assert benchmark.main(flags.split()) == 0
    out, err = capsys.readouterr()
    result = json.loads(out)
    times = result["train_steps_per_s"] / result["one_core_train_steps_per_s"]
    assert f"{times:.2f} times" in err
    assert result["env_steps_per_s"] > 0 and result["first_update_seconds"] > 0


def test_an_unknown_env_gets_the_nearest():
    with pytest.raises(SparringError, match="Did you mean 'slay/Combat-v2'"):
        benchmark.main(["--env", "slay/combat"])


def test_an_unknown_option_gets_the_nearest_match():
    with pytest.raises(SparringError, match="Did you mean 'ascension'"):
        benchmark.main(["--env-arg", "ascencion=1"])


@pytest.mark.parametrize("flag", ["--device=cuda", "--preset=strong"])
def test_a_training_flag_is_never_silently_left_unused(flag):
    with pytest.raises(SparringError, match="Add --train"):
        benchmark.main([flag])
