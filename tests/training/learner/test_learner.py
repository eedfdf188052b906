import json
import pickle
import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium.spaces import Discrete
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from envs.errors import SparringError
from tests.training.learner.toys import (
    ENV_ID,
    UPDATE,
    Pointing,
    files,
    kept,
    learner,
    metrics,
    newest,
    tensors,
)
from training import Learner, make_vec_env
from training.ppo import algorithm

POINTERS = np.eye(4, dtype=np.float32)
MASKS = np.roll(POINTERS, 1, axis=1) == 0
#: Its first stage is new to a run that had none, which then has to prove its win rate again.
STAGED = {"stages": [{"options": {"prize": 2}}]}
STORED_RUN = Path(__file__).parent / "version_1"


def steps_of(updates):
    return [UPDATE * each for each in updates]


def manifest(folder):
    return json.loads((folder / "checkpoint.json").read_text())


def test_every_saved_form_of_a_run_plays_what_it_learned(run, tmp_path):
    saved = Learner(save_dir=run).save(run / "bot")
    for path in (run, run / "best", newest(run), run / "model.zip", saved):
        bot = Learner.load_policy(path, greedy=True)
        assert list(map(bot, POINTERS, MASKS)) == [0, 1, 2, 3]
    assert bot(POINTERS[0], mask=[0, 0, 1, 0]) == 2
    actions, _ = MaskablePPO.load(run / "model.zip").predict(
        POINTERS, action_masks=MASKS, deterministic=True
    )
    assert actions.tolist() == [0, 1, 2, 3]


def test_a_loaded_policy_samples_unless_greedy(run):
    blank = np.zeros(4, np.float32)
    for greedy, kinds in ((True, {1}), (False, {2, 3, 4})):
        bot = Learner.load_policy(run, greedy=greedy, seed=0)
        assert len({int(bot(blank)) for _ in range(100)}) in kinds


def test_metrics_count_decisions_apart_from_samples(run):
    rows = metrics(run)
    assert [row["steps"] for row in rows] == steps_of(range(1, 31))
    epochs = Learner(save_dir=run).settings.ppo_epochs
    assert rows[-1]["samples_optimized"] == 30 * UPDATE * epochs
    assert rows[-1]["train/policy_lag"] == 0
    assert [row["steps"] for row in rows if "eval/score" in row] == steps_of([10, 20, 30])


def test_the_total_is_the_runs_and_a_finished_run_is_left_alone(run, capsys):
    before = files(run)
    assert Learner(save_dir=run).learn(30 * UPDATE).finished
    assert "To extend it" in capsys.readouterr().err
    assert files(run) == before


def test_learning_twice_carries_on_even_with_resume_off(tmp_path):
    twice = learner(tmp_path, lambda: Pointing(), resume=False)
    assert twice.learn(UPDATE).learn(3 * UPDATE).steps == 3 * UPDATE
    assert [row["steps"] for row in metrics(tmp_path)] == steps_of([1, 2, 3])


def test_changed_settings_carry_on_and_are_printed(run, capsys):
    changed = {"policy_lr": "linear:0.5:0", "n_envs": 4, "env_args": {"prize": 0.25}}
    Learner(save_dir=run, **changed).learn(40 * UPDATE)
    said = capsys.readouterr().err
    assert f"Resuming {run} from its checkpoint at 1,920 steps" in said
    assert (
        "n_envs: 8 -> 4" in said and "prize: None -> 0.25" in said and "policy_lr: 0.01 ->" in said
    )
    assert metrics(run)[30]["train/policy_lr"] == pytest.approx(0.5 * (1 - 30 / 40))
    # The old best scored 1, which the smaller prize cannot reach.
    assert manifest(run / "best")["score"] <= 0.25


@pytest.mark.parametrize(
    ("changed", "named"),
    [
        ({"seed": 2}, "seed: 0 -> 2"),
        ({"policy_lr": 0.5}, "policy_lr"),
        ({"init_from": "elsewhere"}, "init_from"),
        ({"env_args": {"prize": 2}}, "prize"),
    ],
)
def test_a_finished_run_refuses_a_change_that_would_do_nothing(run, changed, named):
    before = files(run)
    with pytest.raises(SparringError, match=f"is finished.*{named}"):
        Learner(save_dir=run, **changed).learn()
    assert files(run) == before


def test_an_unused_init_from_is_named_at_any_verbosity(run, capsys):
    Learner(save_dir=run, init_from="elsewhere", verbose=0).learn(31 * UPDATE)
    assert "init_from=elsewhere is left unused" in capsys.readouterr().err


def kept_aside(run, name):
    return [files(each) for each in run.glob(f"set_aside/*/{name}")]


@pytest.mark.parametrize(
    "changed",
    [
        {"env_args": {"prize": 0.5}},
        {"curriculum": {"stages": [{"steps": 1}, {"options": {"prize": 0.5}}]}},
        {"env": lambda: Pointing(prize=0.5)},
    ],
)
def test_a_new_task_sets_the_best_model_aside(run, changed):
    best = files(run / "best")
    Learner(save_dir=run, **changed).learn(32 * UPDATE)
    assert manifest(run / "best")["score"] <= 0.5 and kept_aside(run, "best") == [best]


def test_a_damaged_best_model_is_set_aside(run):
    (run / "best" / "policy.json").write_text("{")
    best = files(run / "best")
    Learner(save_dir=run).learn(31 * UPDATE)
    assert kept_aside(run, "best") == [best]


def test_a_graduate_outlives_a_rollback(run):
    for rate in (0, 0.001):
        settings = {"target_win_rate": 1, "eval_every": UPDATE, "critic_lr": rate}
        first = files(run / "graduates" / str(21 * UPDATE))
        Learner(save_dir=run, rollback=20 * UPDATE, **settings | {"curriculum": STAGED}).learn()
    assert first and kept_aside(run, str(21 * UPDATE)).count(first) == 1


def test_a_zip_that_stock_trained_further_is_set_aside_and_the_runs_own_is_not(run):
    Learner(save_dir=run).learn(31 * UPDATE)
    assert not (run / "set_aside").exists()
    stock = MaskablePPO.load(run / "model.zip", make_vec_env(ENV_ID))
    stock.learn(1).save(run / "model.zip")
    theirs = (run / "model.zip").read_bytes()
    Learner(save_dir=run).learn(32 * UPDATE)
    assert (run / "set_aside" / "1" / "model.zip").read_bytes() == theirs


def test_a_worse_model_does_not_replace_the_best(run):
    class Spoil(BaseCallback):
        def _on_step(self):
            for parameter in self.model.network.parameters():
                parameter.data.zero_()
            return True

    best = files(run / "best")
    Learner(save_dir=run, extensions=[Spoil()], policy_lr=0).learn(31 * UPDATE)
    assert metrics(run)[-1]["eval/score"] < 0
    assert files(run / "best") == best


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trunk_channels": 64}, "trunk_channels=16, but this run asks for 64"),
        ({"env_args": {"choices": 5}}, r"observation_space=.*\[4\].*\[5\]"),
        ({"resume": False}, "already holds a run"),
        ({"rollback": 7}, "no checkpoint at 7 steps. It has 640, 1280, 1920"),
        ({"device": "cuda:99"}, "cuda:99"),
        (
            {"curriculum": {"stages": [{"steps": 1}, {"options": {"choices": 5}}]}},
            "observation_space",
        ),
    ],
)
def test_a_refusal_comes_at_once_and_changes_nothing(run, settings, message):
    before = files(run)
    with pytest.raises(SparringError, match=message):
        Learner(save_dir=run, **settings)
    assert files(run) == before


def test_a_later_stage_with_other_actions_is_refused_at_once(tmp_path):
    def build(actions=4):
        env = Pointing()
        env.action_space, env.action_masks = Discrete(actions), lambda: np.ones(actions, bool)
        return env

    stages = [{"steps": 1}, {"options": {"actions": 5}}]
    with pytest.raises(SparringError, match=r"action_space=Discrete\(4\), but stage 2 has Disc"):
        learner(tmp_path, build, curriculum={"stages": stages})


def test_bad_input_writes_nothing(tmp_path):
    with pytest.raises(SparringError, match="architecture"):
        learner(tmp_path / "new", architecture="mpl").learn()
    assert not (tmp_path / "new").exists()


def test_rolling_back_deletes_nothing_and_hides_the_dropped_curves(run):
    dropped = files(newest(run))
    Learner(save_dir=run, rollback=10 * UPDATE).learn(11 * UPDATE).learn(12 * UPDATE)
    assert kept(run) == steps_of([10, 11, 12])
    assert files(run / "set_aside" / "1" / str(30 * UPDATE)) == dropped
    assert [row["steps"] for row in metrics(run)] == steps_of(range(1, 13))
    curve = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("train/loss")
    assert [point.step for point in curve] == steps_of(range(1, 13))


def test_a_damaged_newest_checkpoint_falls_back_with_a_warning(run, capsys):
    (newest(run) / "state.safetensors").write_bytes(b"")
    (run / "settings.json").write_text("{")
    Learner(save_dir=run, verbose=0).learn()
    assert "warning: A checkpoint is damaged" in capsys.readouterr().err
    assert [row["steps"] for row in metrics(run)] == steps_of(range(1, 31))
    assert tensors(newest(run))


def test_someone_elses_run_executes_nothing(run, tmp_path, monkeypatch):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    (run / "model.zip").write_bytes(pickle.dumps(Trap()))
    (tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'sprung')!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    stored = json.loads((run / "settings.json").read_text())
    for planted in ({"env": f"trap:{ENV_ID}"}, {"opponent": str(run / "model.zip")}):
        (run / "settings.json").write_text(json.dumps(stored | planted))
        with pytest.raises(SparringError, match="again"):
            Learner(save_dir=run)
    with pytest.raises(SparringError, match=r"model\.zip"):
        Learner.load_policy(run / "model.zip")
    Learner.load_policy(run)
    assert not (tmp_path / "sprung").exists()


def test_init_from_takes_the_weights_and_the_shape(run, tmp_path):
    settings = {"n_envs": 8, "steps_per_update": UPDATE, "policy_lr": 0, "critic_lr": 0}
    Learner(ENV_ID, save_dir=tmp_path / "new", init_from=run, **settings).learn(1)
    theirs, ours = tensors(run / "best"), tensors(newest(tmp_path / "new"))
    weights = [name for name in theirs if name.startswith("network.")]
    assert weights and all(ours[name] == theirs[name] for name in weights)
    with pytest.raises(SparringError, match="trunk_channels=16, but this run asks for 8"):
        learner(tmp_path / "other", init_from=run, trunk_channels=8)


def test_saving_replaces_an_earlier_save_and_nothing_else(run, tmp_path):
    saver = Learner(save_dir=run)
    assert saver.save(tmp_path / "bot") == saver.save(tmp_path / "bot")
    (tmp_path / "bot" / "notes.txt").write_text("mine")
    other = shutil.copytree(run, tmp_path / "other")
    for taken in (
        learner(tmp_path / "seed", seed=1).learn(1).save(tmp_path / "theirs"),
        other / "best",
        newest(other),
        tmp_path / "bot",
        run,
        run / "best",
        tmp_path / "bot" / "notes.txt",
    ):
        with pytest.raises(SparringError):
            saver.save(taken)
    assert (tmp_path / "bot" / "notes.txt").read_text() == "mine"


def test_a_curriculum_moves_on_by_steps_and_win_rate_across_launches(tmp_path):
    (tmp_path / "stages.toml").write_text(
        "[[stages]]\nsteps = 128\n"
        "[[stages]]\noptions = {prize = 2}\nwin_rate = 1.0\n"
        "[[stages]]\noptions = {prize = 3}\n"
    )
    run = tmp_path / "run"
    settings = {"eval_every": 4 * UPDATE, "policy_lr": 0.01, "target_win_rate": 1}
    learner(run, curriculum=tmp_path / "stages.toml", **settings).learn(3 * UPDATE)
    (tmp_path / "stages.toml").unlink()
    Learner(save_dir=run).learn(100 * UPDATE)
    rows = metrics(run)
    passed = next(n for n, row in enumerate(rows) if n >= 2 and row.get("eval/win_rate") == 1)
    assert [row["stage"] for row in rows[: passed + 2]] == [1, 1, *[2] * (passed - 1), 3]
    assert len(rows) < 100 and rows[-1]["eval/score"] == 3


def test_a_timed_run_ends_and_its_schedules_follow_the_clock(tmp_path, monkeypatch):
    updates, optimize = [], algorithm.optimize
    monkeypatch.setattr(algorithm, "optimize", lambda *given: updates.append(1) or optimize(*given))
    monkeypatch.setattr("training.clock.Clock.seconds", lambda _: 10 * len(updates))
    learner(tmp_path, ppo_ent_coef="linear:1:0").learn(duration="40s")
    assert [row["train/ppo_ent_coef"] for row in metrics(tmp_path)] == [1, 0.75, 0.5, 0.25]
    assert Learner(save_dir=tmp_path).learn(duration="1m").steps == 6 * UPDATE


def test_callbacks_record_and_stop(tmp_path):
    class Watch(BaseCallback):
        def _on_step(self):
            self.logger.record("mine/calls", self.n_calls)
            return self.num_timesteps < 100

    stopped = learner(tmp_path, extensions=[Watch()]).learn()
    assert (stopped.steps, stopped.finished, kept(tmp_path)[-1]) == (104, False, 104)
    assert [row["mine/calls"] for row in metrics(tmp_path)] == [8, 13]


def test_your_own_module_trains_and_must_keep_its_shape(tmp_path):
    def own(width):
        return {"architecture": torch.nn.Sequential(torch.nn.Linear(4, width), torch.nn.Tanh())}

    learner(tmp_path, **own(6)).learn(UPDATE)
    with pytest.raises(SparringError, match=r"architecture.*6\].*7\]"):
        learner(tmp_path, **own(7)).learn(2 * UPDATE)
    assert learner(tmp_path, **own(6)).learn(2 * UPDATE).finished


def test_the_stock_class_trains_and_resumes(tmp_path):
    learner(tmp_path, stock=True).learn(UPDATE)
    resumed = Learner(save_dir=tmp_path).learn(2 * UPDATE)
    assert type(resumed.model).train is MaskablePPO.train
    assert [row["steps"] for row in metrics(tmp_path)] == steps_of([1, 2])


def test_a_run_stored_in_format_version_1_still_resumes(tmp_path):
    run = shutil.copytree(STORED_RUN, tmp_path / "run")
    bot = Learner.load_policy(run, greedy=True)
    assert list(map(bot, POINTERS, MASKS)) == [0, 1, 2, 3]
    resumed = Learner(save_dir=run)
    assert resumed.learn(resumed.steps + 1).steps == 31 * UPDATE
    assert metrics(run)[-1]["eval/win_rate"] == 1


def test_a_run_stored_in_format_version_2_still_resumes_with_its_options(tmp_path, monkeypatch):
    # Under another Python, the digests of code say nothing, so none counts as changed.
    monkeypatch.setattr("training.identity.PYTHON", "cpython-399")
    run = shutil.copytree(STORED_RUN.with_name("version_2"), tmp_path / "run")
    resumed = Learner(save_dir=run)
    assert resumed.env_args == {"prize": Fraction(1, 2)}
    assert resumed.learn(resumed.steps + 1).steps == 31 * UPDATE
    assert metrics(run)[-1]["eval/score"] == 0.5 and not (run / "set_aside").exists()


def test_wandb_gets_the_figures_and_no_secret(tmp_path, monkeypatch, capsys):
    wandb = pytest.importorskip("wandb")
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    names = {"wandb_project_name": "our-project", "wandb_group_name": "our-group"}
    monkeypatch.setattr("sys.argv", ["train", "--env-arg", "env_vars={TOKEN='hunter2'}"])
    run = tmp_path / "run"
    for updates, token in enumerate(("hunter2", "hunter2b"), 1):
        learner(
            run,
            lambda env_vars: Pointing(),
            env_args={"env_vars": {"TOKEN": token}},
            log_to_wandb=updates == 1,
            wandb_run_name="our-run",
            **names,
        ).learn(updates * UPDATE)
    wandb.teardown()
    assert [name for name, data in files(tmp_path).items() if b"hunter2" in data] == []
    assert "hunter2" not in str(capsys.readouterr())
    (log,) = (tmp_path / "run" / "wandb").glob("offline-run-*/*.wandb")
    for text in (b"our-project", b"our-group", b"our-run", b"train/loss"):
        assert text in log.read_bytes()
