"""With no save_dir, the same experiment carries on, and any other gets a folder of its own."""

import os
import random
import shutil
import sqlite3
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from envs.errors import SparringError
from tests.training.learner.toys import ENV_ID, SMALL, UPDATE, Pointing, files
from training import Learner
from training.identity import play_digests
from training.runs.folder import RunFolder

WORLD = {}


def learner(env=ENV_ID, **settings):
    return Learner(env, **SMALL | {"verbose": 0} | settings)


def folder_of(trained):
    return Path(trained.settings.save_dir).name


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def closure(prize, _):
    return lambda: Pointing(prize=prize)


def partially(prize, _):
    return partial(Pointing, prize=prize)


def class_attribute(prize, _):
    class Own(Pointing):
        PRIZE = prize

        def __init__(self):
            super().__init__(prize=self.PRIZE)

    return Own


def changed_global(prize, monkeypatch):
    monkeypatch.setitem(WORLD, "prize", prize)
    return lambda: Pointing(prize=WORLD["prize"])


def variable(prize, monkeypatch):
    monkeypatch.setenv("PRIZE", str(prize))
    return lambda: Pointing(prize=os.environ["PRIZE"])


def file(prize, _):
    Path("prize").write_text(str(prize))
    return lambda: Pointing(prize=Path("prize").read_text())


def registered(prize, monkeypatch):
    spec = gym.envs.registration.EnvSpec("Own-v0", Pointing, kwargs={"prize": prize})
    monkeypatch.setitem(gym.registry, "Own-v0", spec)
    return "Own-v0"


class Late(Pointing):
    """Pays its prize only from its step `first` on."""

    def __init__(self, prize, first):
        super().__init__(prize=prize)
        self.first, self.steps = first, 0

    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.steps += 1
        return observation, reward * (self.steps >= self.first), *rest


def paid_late(prize, monkeypatch):
    monkeypatch.setenv("PRIZE", str(prize))
    return lambda: Late(os.environ["PRIZE"], 50)


def made_inside(prize, monkeypatch):
    spec = gym.envs.registration.EnvSpec("Own-v0", Late, kwargs={"prize": prize, "first": 10**6})
    monkeypatch.setitem(gym.registry, "Own-v0", spec)
    return lambda: gym.make("Own-v0")


def imported_inside(prize, monkeypatch):
    class Own(Late):
        def __init__(self):
            super().__init__(prize, 10**6)

    def build():
        from my_game import Own

        return Own()

    monkeypatch.setitem(sys.modules, "my_game", SimpleNamespace(Own=Own))
    return build


@pytest.mark.parametrize(
    "make",
    [
        *(closure, partially, class_attribute, changed_global, variable, file, registered),
        *(paid_late, made_inside, imported_inside),
    ],
)
def test_another_env_of_the_same_name_is_another_run(make, monkeypatch):
    first = learner(make(1, monkeypatch)).learn(UPDATE)
    other = learner(make(2, monkeypatch))
    assert (folder_of(other), other.steps) == (f"{folder_of(first)}-2", 0)
    again = learner(make(1, monkeypatch))
    assert (folder_of(again), again.steps) == (folder_of(first), UPDATE)


def test_another_option_seed_or_start_is_another_run_and_so_is_leaving_one_out(run):
    first = {"env_args": {"prize": 2}, "seed": 1, "init_from": str(run)}
    assert folder_of(learner(**first).learn(UPDATE)) == "pointing-v0"
    others = [first | {"env_args": {"prize": 3}}, first | {"seed": 2}]
    others += [first | {"init_from": str(run / "best")}]
    others += [{key: first[key] for key in first if key != left_out} for left_out in first]
    assert {folder_of(learner(**other)) for other in others} == {"pointing-v0-2"}
    assert folder_of(learner(**first).learn(2 * UPDATE)) == "pointing-v0"


def test_other_weights_under_the_same_path_are_another_start(run):
    shutil.copytree(run / "checkpoints" / str(10 * UPDATE), "start")
    first = learner(init_from="start").learn(UPDATE)
    assert learner(init_from="start").steps == UPDATE
    shutil.copytree(run / "checkpoints" / str(20 * UPDATE), "start", dirs_exist_ok=True)
    assert learner(init_from="start").steps == 0
    with pytest.raises(SparringError, match=r"is finished.*init_from"):
        learner(init_from="start", save_dir=first.settings.save_dir).learn()


def test_a_generator_among_the_options_counts_as_its_seed():
    def seeded(seed):
        return learner(lambda rng: Pointing(), env_args={"rng": np.random.default_rng(seed)})

    seeded(0).learn(UPDATE)
    assert (seeded(0).steps, seeded(1).steps) == (UPDATE, 0)


def test_an_env_that_draws_from_the_global_generator_is_found_again():
    def build():
        return Pointing(prize=random.randrange(2))

    learner(build).learn(UPDATE)
    assert [learner(build).steps for _ in range(8)] == [UPDATE] * 8
    assert len(play_digests(build, {})) > 1


def test_what_training_itself_changes_in_the_env_makes_no_other_run():
    calls = []

    def build():
        return Pointing(on_step=lambda env: calls.append(1))

    first = learner(build).learn(UPDATE)
    assert learner(build).learn().steps == UPDATE
    assert learner(build, save_dir=first.settings.save_dir).learn().finished


def test_an_env_that_changes_before_learn_is_stored_as_it_was_trained(monkeypatch):
    waiting = learner(changed_global(1, monkeypatch))
    WORLD["prize"] = 2
    waiting.learn(UPDATE)
    assert [learner(changed_global(prize, monkeypatch)).steps for prize in (1, 2)] == [0, UPDATE]


def test_a_loop_over_rates_trains_each_and_a_larger_total_extends_the_right_one(capsys):
    learners = [learner(policy_lr=rate) for rate in (0.1, 0.2)]
    assert [folder_of(each.learn(UPDATE)) for each in learners] == ["pointing-v0", "pointing-v0-2"]
    assert "so this one goes in runs/pointing-v0-2" in capsys.readouterr().err.replace(os.sep, "/")
    untouched = files("runs/pointing-v0")
    extended = learner(policy_lr=0.2).learn(2 * UPDATE)
    assert (folder_of(extended), len(extended.metrics)) == ("pointing-v0-2", 2)
    assert files("runs/pointing-v0") == untouched and not capsys.readouterr().err

    learner().learn(UPDATE)
    assert "keeps what it was given before: policy_lr=0.1" in capsys.readouterr().err
    learner(policy_lr=0.3).learn(3 * UPDATE)
    assert "policy_lr: 0.1 -> 0.3" in capsys.readouterr().err


def test_an_env_that_cannot_be_read_never_resumes_by_itself(capsys):
    database, prize = sqlite3.connect(":memory:"), 1

    def build():
        return database and Pointing(prize=prize)

    first = learner(build).learn(UPDATE)
    assert "give save_dir=" in capsys.readouterr().err
    assert learner(build).steps == 0
    assert learner(build, save_dir=first.settings.save_dir).steps == UPDATE
    prize = 2
    learner(build, save_dir=first.settings.save_dir).learn(2 * UPDATE)
    assert "other code or values than before: env" in capsys.readouterr().err
    database.close()


def test_a_run_that_is_just_starting_keeps_its_folder():
    with RunFolder("runs/pointing-v0").locked():
        assert folder_of(learner()) == "pointing-v0-2"


def test_a_released_run_in_the_default_folder_carries_on():
    shutil.copytree(Path(__file__).with_name("version_1"), "runs/pointing-v0")
    assert Learner(ENV_ID).steps == 30 * UPDATE
    assert Learner(ENV_ID, seed=1).steps == 0


def test_with_a_save_dir_a_changed_env_is_named_and_the_best_model_is_set_aside(capsys):
    settings = {"save_dir": "run", "policy_lr": 0.05, "eval_games": 64}
    learner(closure(100, None), **settings).learn(4 * UPDATE)
    with pytest.raises(SparringError, match=r"is finished.*env is not the same"):
        learner(closure(1, None), **settings).learn(4 * UPDATE)
    learner(closure(1, None), **settings).learn(12 * UPDATE)
    assert "other code or values than before" in capsys.readouterr().err
    assert b'"score": 1.0' in files("run/best")["checkpoint.json"]
    assert list(Path("run").glob("set_aside/*/best"))
