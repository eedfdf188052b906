import json
import os
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import evaluation
from envs.errors import SparringError
from tests.training.imitate.toys import (
    ENV_ID,
    NETWORK,
    Errands,
    dataset,
    demonstrate,
    rows_of,
    teacher,
)
from tests.training.learner.toys import files, metrics, newest, tensors
from tests.training.toys import make_model
from training import Learner
from training.algorithms import PPO, STOCK
from training.export.shipping import export
from training.imitate.cloning import Student, clone
from training.imitate.plan import make_clone_plan
from training.networks.build import build_network
from training.trainer import Trainer

SETTINGS = {**NETWORK, "epochs": 8, "batch_size": 64, "lr": "linear:0.03:0", "gae_gamma": 1}
RUN = {"n_envs": 8, "steps_per_update": 64, "eval_games": 4, "threads": 1, "gae_gamma": 1}


@pytest.fixture(scope="module")
def cloned(_collected, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cloned") / "clone"
    return folder, clone(demos=_collected, save_dir=folder, held_out=0.2, **SETTINGS)


def test_a_clone_plays_as_its_teacher_and_knows_its_returns(cloned, _collected):
    folder, result = cloned
    bot, data = evaluation.load_agent(folder), dataset(_collected)
    env = Errands()
    for seed in range(20):
        seen, _ = env.reset(seed=seed)
        assert np.array_equal(bot(seen, env.action_masks()), teacher(seen, None))
    rows, scale = rows_of(data, data.held_out), bot.policy.meta["returns"]
    values = bot.policy.values({"observation": rows[:, :7]}) * scale["deviation"] + scale["mean"]
    error = np.sqrt(np.mean((values - rows[:, 9]) ** 2))
    assert result["value_rmse"] == pytest.approx(error, rel=1e-3) and error < 0.5
    assert result["value_r2"] == pytest.approx(1 - error**2 / rows[:, 9].var(), rel=1e-3)
    assert (result["accuracy"], result["held_out_decisions"]) == (1, len(rows))
    assert [row["epochs"] for row in metrics(folder)] == list(range(1, 9))


def test_a_stopped_clone_plays_and_resumes_to_the_same_bits(
    cloned, _collected, tmp_path, monkeypatch
):
    calls, learn = iter(range(10**6)), Student.learn

    def interrupted(*arguments):
        if next(calls) == 7:
            os.kill(os.getpid(), signal.SIGINT)
        return learn(*arguments)

    monkeypatch.setattr(Student, "learn", interrupted)
    assert not clone(demos=_collected, save_dir=tmp_path, held_out=0.2, **SETTINGS)["finished"]
    evaluation.load_agent(tmp_path)
    assert clone(save_dir=tmp_path, threads=1)["finished"]
    assert tensors(tmp_path / "latest") == tensors(cloned[0] / "latest")


@pytest.mark.parametrize("source", ["clone", "export"])
def test_ppo_starts_from_its_weights_and_scale_and_first_moves_only_the_critic(
    source, cloned, tmp_path
):
    start = cloned[0]
    if source == "export":
        start = export(start, tmp_path / "export", check_states=0)["to"]
    run = {"init_from": start, "value_warmup_updates": 2, "checkpoint_every": 128, **RUN}
    Learner(ENV_ID, save_dir=tmp_path / "run", **run).learn(3 * 64)
    before = load_file(cloned[0] / "best/state.safetensors")
    warm = load_file(tmp_path / "run/checkpoints/128/state.safetensors")
    after = load_file(newest(tmp_path / "run") / "state.safetensors")
    for name in (name for name in before if name.startswith("network.")):
        assert np.array_equal(before[name], warm[name]) != name.startswith("network.critic."), name
        assert not np.array_equal(warm[name], after[name]), name
    for name in ("scale.mean", "scale.variance"):
        assert warm[name] == pytest.approx(before[name], rel=0.05)
    assert metrics(tmp_path / "run")[0]["train/explained_variance"] > 0.8


@pytest.mark.parametrize("algorithm", [PPO, STOCK], ids=["packed", "stock"])
def test_warming_up_holds_a_shared_trunks_running_statistics_too(algorithm):
    spec = make_model().spec
    trunk = torch.nn.Sequential(torch.nn.Linear(6, 8), torch.nn.BatchNorm1d(8))
    network = build_network(spec, Learner(ENV_ID).settings, custom=trunk)
    ppo = make_model(algorithm=algorithm, network=network, value_warmup_updates=1)
    for warming in (True, False):
        before = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        ppo.iterate()
        moved = {name for name, now in network.state_dict().items() if (now != before[name]).any()}
        critic = {name for name in before if name.startswith("critic.")}
        assert moved == critic if warming else moved > critic | {"module.1.running_mean"}


def test_warming_up_needs_a_critic_that_can_be_told_from_the_policy():
    network = make_model().network
    del network.critic
    with pytest.raises(SparringError, match="Name the value layers critic"):
        make_model(network=network, value_warmup_updates=1)


def test_raw_moves_teach_the_value_and_not_the_policy(_collected):
    data = dataset(_collected)
    examples = next(data.batches(data.training, 32, 10**6, [0]))
    plan = make_clone_plan(None, {"demos": _collected, "weight_decay": 0, **NETWORK})
    with Trainer(plan.settings) as trainer:
        student, network = Student(trainer, plan.own), trainer.model.network
        before = network.policy.weight.clone(), network.critic[2].weight.clone()
        student.learn(replace(examples, taught=~examples.taught), lr=0.1, seed=0)
    assert torch.equal(network.policy.weight, before[0])
    assert not torch.equal(network.critic[2].weight, before[1])


def test_pretrained_gives_a_run_its_shape(tmp_path):
    settings = Learner(init_from="pretrained", save_dir=tmp_path).settings
    policy = evaluation.load_agent("pretrained").policy
    assert settings.trunk_channels == policy.meta["network"]["trunk_channels"]
    with pytest.raises(SparringError, match="Errands-v0 has no pretrained policy"):
        Learner(ENV_ID, init_from="pretrained", save_dir=tmp_path)


def test_an_export_of_another_env_or_network_is_refused(cloned, tmp_path):
    bare = export(cloned[0], tmp_path / "export", check_states=0)["to"]
    run = {"init_from": bare, "save_dir": tmp_path / "run"}
    with pytest.raises(SparringError, match="Use its own env, Errands-v0"):
        Learner("CartPole-v1", **run)
    with pytest.raises(SparringError, match="trunk_channels=16, but this run asks for 8"):
        Learner(ENV_ID, trunk_channels=8, **run)
    document = json.loads(Path(bare, "policy.json").read_text())
    del document["network"]
    Path(bare, "policy.json").write_text(json.dumps(document))
    with pytest.raises(SparringError, match="another architecture"):
        Learner(ENV_ID, **run, **RUN).learn(64)


def test_a_training_runs_file_gives_the_network_but_not_the_folder(demos, tmp_path):
    config = tmp_path / "run.toml"
    config.write_text('trunk_channels = 8\nsave_dir = "x"\ninit_from = "y"\nduration = "9h"\n')
    plan = make_clone_plan(config, {"demos": demos})
    assert (plan.settings.env, plan.settings.trunk_channels, plan.own.duration) == (ENV_ID, 8, None)
    assert plan.folder == Path("runs/errands-v0-clone") and plan.initial is None


@pytest.mark.parametrize("version", ["version_1", "version_2"])
def test_a_stored_clone_gets_back_a_lost_best_model_and_carries_on(version, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name(f"clone_{version}"), tmp_path / "clone")
    assert "accuracy" in clone(save_dir=folder, demos=Path(__file__).with_name(version))
    result = clone(save_dir=folder, epochs=2)
    assert [row["epochs"] for row in metrics(folder)] == [1, 2] and result["finished"]


def test_a_finished_clone_names_the_change_that_it_would_ignore(cloned, tmp_path):
    folder = shutil.copytree(cloned[0], tmp_path / "clone")
    demonstrate(tmp_path / "other", games=20, seed=1)
    before = files(folder)
    for change, message in (
        ({"lr": 0.5}, "is finished, .* lr: "),
        ({"seed": 1}, "is finished, .* seed: 0 -> 1"),
        ({"demos": tmp_path / "other"}, "is finished, .* demos: other games"),
        ({"init_from": cloned[0]}, "has weights of its own"),
    ):
        with pytest.raises(SparringError, match=message):
            clone(save_dir=folder, threads=1, **change)
    assert files(folder) == before


def test_the_best_model_is_kept_when_other_games_are_held_out(cloned, demos, tmp_path):
    folder = shutil.copytree(cloned[0], tmp_path / "clone")
    demonstrate(demos, games=210)
    clone(save_dir=folder, demos=demos, threads=1)
    assert files(folder / "set_aside/1/best") == files(cloned[0] / "best") != files(folder / "best")


def test_another_experiment_gets_a_default_folder_of_its_own(demos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demonstrate("other", games=20, seed=1)
    first = {"demos": demos, "epochs": 0.1, **NETWORK}
    assert Path(clone(**first)["save_dir"]) == Path("runs/errands-v0-clone")
    assert make_clone_plan(None, first | {"epochs": 2}).resumed
    for change in ({"demos": "other"}, {"seed": 1}, {"lr": 0.1}, {"trunk_channels": 8}):
        plan = make_clone_plan(None, first | change)
        assert (plan.folder.name, plan.resumed) == ("errands-v0-clone-2", None)


def test_other_code_or_first_weights_under_the_same_name_are_another_experiment(
    cloned, demos, tmp_path, monkeypatch
):
    def trunk_with(activation):
        return lambda *_: torch.nn.Sequential(torch.nn.Linear(7, 8), activation())

    monkeypatch.chdir(tmp_path)
    common = {"demos": demos, "epochs": 0.1, "threads": 1}
    clone(architecture=trunk_with(torch.nn.ReLU), **common)
    assert make_clone_plan(None, common | {"architecture": trunk_with(torch.nn.ReLU)}).resumed
    assert not make_clone_plan(None, common | {"architecture": trunk_with(torch.nn.Tanh)}).resumed

    common["init_from"] = shutil.copytree(cloned[0], "start")
    clone(**common)
    assert make_clone_plan(None, common).resumed
    shutil.rmtree("start")
    shutil.copytree("runs/errands-v0-clone-2", "start")
    assert not make_clone_plan(None, common).resumed


def test_bad_input_is_named_and_changes_nothing(cloned, demos, tmp_path):
    folder = shutil.copytree(cloned[0], tmp_path / "clone")
    before = files(folder)
    for settings, message in (
        ({"save_dir": tmp_path / "new"}, "needs demonstrations"),
        ({"save_dir": tmp_path / "new", "demos": tmp_path}, "demonstrations.json is missing"),
        ({"save_dir": demos, "demos": demos}, "no clone.json"),
        ({"save_dir": folder, "trunk_channels": 4}, "trunk_channels=16, but this run asks for 4"),
        ({"save_dir": folder, "env": "CartPole-v1"}, "other spaces"),
        ({"save_dir": folder, "env": "tank/Duel-v0"}, "another network. Use a new save_dir"),
    ):
        with pytest.raises(SparringError, match=message):
            clone(**settings)
    with pytest.raises(SparringError, match="no run of ours"):
        Learner(ENV_ID, save_dir=folder)
    assert files(folder) == before and not (tmp_path / "new").exists()
    (folder / "latest/state.safetensors").write_text("cut")
    with pytest.raises(SparringError, match="Start a new --save-dir with --init-from"):
        clone(save_dir=folder)
