"""AlphaZero's runs, as users start, resume and ship them."""

import json
import multiprocessing
import shutil

import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from envs.errors import SparringError
from evaluation.arena import play
from tests.training.learner.toys import (
    files,
    metrics,
    newest,
    tensors,
    train,
    wait_for_lines,
)
from training import Learner, maskable_ppo
from training.alphazero.__main__ import main
from training.export.shipping import export
from training.settings.layers import resolve
from training.settings.stored import store
from training.sweep.halving import sweep

ENV, UPDATE = "connect_four/Duel-v0", 64
SMALL = {"n_envs": 8, "steps_per_update": UPDATE, "ppo_batch_size": 32, "eval_games": 2}
SMALL |= {"threads": 1, "verbose": 0, "policy_lr": 0.01, "critic_lr": 0.01}
ZERO = SMALL | {"algorithm": "alphazero", "trunk_channels": 8, "trunk_blocks": 1}
#: Two shards, and every kind of opponent.
LEAGUE = ZERO | {"opponent": "random:1,self:3", "snapshot_share": 0.3, "threads": 2}
LEAGUE |= {"snapshot_every": UPDATE, "checkpoint_every": UPDATE, "eval_every": 2 * UPDATE}


@pytest.fixture(scope="module")
def _trained(tmp_path_factory):
    run = tmp_path_factory.mktemp("alphazero") / "run"
    Learner(ENV, save_dir=run, **LEAGUE).learn(4 * UPDATE)
    return run


@pytest.fixture
def run(_trained, tmp_path):
    return shutil.copytree(_trained, tmp_path / "run")


def repeatable(run):
    varying = ("seconds", "_per_s", "_mb", "processes")
    rows = [{key: row[key] for key in row if not key.endswith(varying)} for row in metrics(run)]
    return rows, tensors(newest(run))


def test_a_resumed_run_has_the_bits_of_an_unbroken_one(run, _trained):
    resumed = Learner(save_dir=run, rollback=2 * UPDATE, threads=2, verbose=0).learn()
    assert resumed.settings.algorithm == "alphazero"
    assert repeatable(run) == repeatable(_trained)


def test_its_metrics_are_its_own(run):
    last = metrics(run)[-1]
    assert last["train/search_kl"] > 0 and "league/snapshots" in last
    assert not [key for key in last if "clip" in key or "ppo_" in key or "approx_kl" in key]


def test_its_export_and_its_zip_play_and_guide_a_search(run, tmp_path):
    assert export(run, tmp_path / "bot", check_states=64)["passed"]
    assert json.loads((tmp_path / "bot/policy.json").read_bytes())["returns"]["discount"] == 1
    assert play(f"search+policy={tmp_path / 'bot'}", ENV, 8, opponent="random").win_rate == 1
    board, mask = np.zeros((2, 6, 7), np.uint8), np.ones(7, bool)
    stock = MaskablePPO.load(run / "model.zip")
    action, _ = stock.predict(board, action_masks=mask, deterministic=True)
    assert action == Learner.load_policy(newest(run), greedy=True)(board, mask)


def test_each_algorithm_starts_from_the_others_weights(run, tmp_path):
    still = SMALL | {"policy_lr": 0, "critic_lr": 0, "total_steps": UPDATE}
    source = run
    for algorithm in ("ppo", "alphazero"):
        folder = tmp_path / algorithm
        Learner(
            ENV, algorithm=algorithm, init_from=newest(source), save_dir=folder, **still
        ).learn()
        before, after = tensors(newest(run)), tensors(newest(source := folder))
        assert all(after[name] == before[name] for name in before if name.startswith("network."))


def test_a_resume_under_the_other_algorithm_is_refused_and_changes_nothing(run):
    before = files(run)
    with pytest.raises(
        SparringError, match=r"trained with alphazero.*sparring alphazero.*init_from"
    ):
        maskable_ppo.main(["--save-dir", str(run)])
    assert files(run) == before
    released = store(resolve({"env": ENV}))
    del released["algorithm"]
    with pytest.raises(SparringError, match=r"trained with ppo.*sparring train"):
        resolve({"algorithm": "alphazero"}, released)


@pytest.mark.parametrize(
    ("command", "words", "message"),
    [
        (main, "--ppo-clip-range 0.2", "ppo_clip_range is only for ppo"),
        (main, "--ppo-ent-coef 0", "ppo_ent_coef is only for ppo"),
        (main, "--stock", "stock is only for ppo"),
        (main, "--preset fast", "The preset fast is only for ppo"),
        (main, "--algorithm ppo", "For ppo, use sparring train"),
        (main, "--simulations 1", "--simulations"),
        (maskable_ppo.main, "--simulations 8", "only for alphazero.*sparring alphazero"),
        (maskable_ppo.main, "--preset alphazero", "only for alphazero"),
        (maskable_ppo.main, "--stock --ppo-barrier-coef 0.1", "has no ppo_barrier_coef"),
    ],
)
def test_the_other_algorithms_settings_are_refused(tmp_path, command, words, message):
    with pytest.raises(SparringError, match=message):
        command(["--env", ENV, "--save-dir", str(tmp_path / "run"), *words.split()])
    assert not (tmp_path / "run").exists()


def test_its_help_shows_its_own_defaults(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    text = " ".join(capsys.readouterr().out.split())
    assert "Default: alphazero." in text and "Default: ppo." not in text
    assert f"side by side. Default: {resolve({'algorithm': 'alphazero'}).n_envs}." in text


def test_it_plays_itself_where_it_can_in_a_folder_of_its_own():
    duel, alone = (resolve({"env": env, "algorithm": "alphazero"}) for env in (ENV, "CartPole-v1"))
    assert (duel.opponent, duel.snapshot_share, alone.opponent) == ("self", 0, None)
    assert duel.save_dir == resolve({"env": ENV}).save_dir + "-alphazero"


@pytest.mark.slow
def test_a_sweep_can_vary_the_simulations(tmp_path):
    shared = {name: each for name, each in ZERO.items() if name != "verbose"}
    vary = {"simulations": [2, 8]}
    sweep(env=ENV, vary=vary, total_steps=4 * UPDATE, games=4, save_dir=tmp_path, **shared)
    trials = [Learner(save_dir=tmp_path / "trials" / name).settings for name in "12"]
    assert [(each.algorithm, each.simulations) for each in trials] == [
        ("alphazero", count) for count in vary["simulations"]
    ]


@pytest.mark.slow
@pytest.mark.parametrize("more", [{"threads": 1}, {"threads": 1, "max_policy_lag": 1}, {}])
def test_a_killed_run_ends_with_the_bits_of_an_unbroken_one(tmp_path, more):
    settings = LEAGUE | more | {"total_steps": 40 * UPDATE, "checkpoint_every": 5 * UPDATE}
    settings |= {"eval_every": 20 * UPDATE}
    train(ENV, settings | {"save_dir": tmp_path / "whole"})
    killed = settings | {"save_dir": tmp_path / "killed"}
    process = multiprocessing.get_context("spawn").Process(target=train, args=(ENV, killed))
    process.start()
    wait_for_lines(tmp_path / "killed/metrics.jsonl", 12, process)
    process.kill()
    process.join()
    assert len(metrics(tmp_path / "killed")) < 40
    train(ENV, killed)
    assert repeatable(tmp_path / "killed") == repeatable(tmp_path / "whole")
