import json
from dataclasses import replace

import pytest

from envs.errors import SparringError
from training.games import GameTraining
from training.settings import layers
from training.settings.layers import read_given, resolve, stage_options
from training.settings.schema import Settings
from training.settings.stored import changes, store

HARNESS = "harness/Game-v0"
GAME = GameTraining(
    presets={
        "fast": {"seed": 1, "n_envs": 1, "ppo_epochs": 1, "eval_games": 1, "test_games": 1},
        "strong": {"trunk_channels": 512},
    },
    curricula={
        "climb": {"duration": "10m", "stages": [{"steps": 5}, {"options": {"ascension": 20}}]}
    },
)


@pytest.fixture(autouse=True)
def game(monkeypatch):
    monkeypatch.setattr(layers, "training_of", lambda env: GAME)


def settings(stored=None, **keywords):
    return resolve(read_given(None, keywords), stored and store(stored))


def test_each_source_wins_over_the_one_before(tmp_path):
    (tmp_path / "run.toml").write_text("eval_games = 4\ntest_games = 4")
    given = read_given(tmp_path / "run.toml", {"test_games": 5})
    stored = {"preset": "fast", "ppo_epochs": 3, "eval_games": 3, "test_games": 3}
    tuned = {"n_envs": 2, "ppo_epochs": 2, "eval_games": 2, "test_games": 2}
    got = resolve(given, stored, lambda _: tuned)
    assert (got.n_envs, got.ppo_epochs, got.eval_games, got.test_games) == (2, 3, 4, 5)
    assert resolve(given, None, lambda _: tuned).seed == 1
    assert got.gae_lambda == Settings.gae_lambda


def test_a_duration_and_a_total_replace_each_other_unless_given_together():
    timed = settings(duration="2h")
    assert (timed.timestep_limit, timed.duration) == (None, 7200)
    counted = settings(timed, total_steps=9)
    assert (counted.timestep_limit, counted.duration) == (9, None)
    both = settings(settings(total_steps=9, duration=5))
    assert (both.timestep_limit, both.duration) == (9, 5)


def test_env_options_merge_one_by_one_and_a_stage_wins():
    first = settings(env_args={"ascension": 3, "final_act": 1}, curriculum="climb")
    second = settings(first, env_args={"final_act": 2})
    assert stage_options(second, 0) == {"ascension": 3, "final_act": 2}
    assert stage_options(second, 1) == {"ascension": 20, "final_act": 2}


def test_a_curriculum_gives_a_length_but_does_not_undo_an_extension():
    first = settings(curriculum="climb")
    assert (first.timestep_limit, first.duration) == (None, 600)
    extended = settings(first, duration="1h")
    assert settings(extended, curriculum="climb").duration == 3600


def test_another_preset_on_resume_is_not_silently_ignored():
    first = settings()
    with pytest.raises(SparringError, match="trunk_channels=64, but this run asks for 512"):
        changes(store(first), store(settings(first, preset="strong")), "runs/a")


def test_a_stored_preset_does_not_follow_the_run_to_an_env_without_it(monkeypatch):
    first = settings()
    monkeypatch.setattr(layers, "training_of", {first.env: GAME, "CartPole-v1": GameTraining()}.get)
    assert settings(first, env="CartPole-v1").preset is None


def test_unknown_presets_and_curricula_get_the_nearest():
    with pytest.raises(SparringError, match="Did you mean 'strong'"):
        settings(preset="stong")
    with pytest.raises(SparringError, match="Did you mean 'climb'"):
        settings(curriculum="clim")


@pytest.mark.parametrize(
    "keywords",
    [
        {"env": "gymnasium:CartPole-v1"},
        {"env": lambda: None},
        {"opponent": "theirs/model.zip"},
        {"opponent": lambda observation: 0},
        {"env_args": {"reward": lambda terms: 0}},
    ],
)
def test_stored_code_must_be_given_again(keywords):
    first = settings(**keywords)
    with pytest.raises(SparringError, match=r"Pass \S+ again"):
        settings(first)
    assert settings(first, **keywords) == first


@pytest.mark.parametrize(
    "stored",
    [
        {"env": "my_game:build"},
        {"env_args": {"python_object": "dict", "value": [["command", "./game"]]}},
        {"env": {"python_object": "numpy.str_", "value": HARNESS}, "env_args": {"cwd": "/"}},
        {"opponent": {"python_object": "Path", "value": "main.py"}},
        {"curriculum": {"python_object": "Path", "value": "stages"}},
    ],
)
def test_no_spelling_of_code_in_a_stored_run_is_taken(stored):
    with pytest.raises(SparringError, match=r"Pass \S+ again"):
        resolve({}, {"env": HARNESS} | stored)


def test_options_come_back_with_their_types_in_the_run_and_in_its_stages():
    options = {"coins": {1: 5}, "goal": (3, 0)}
    first = settings(env_args=options, curriculum={"stages": [{"options": {"walls": {(0, 1)}}}]})
    resumed = resolve({}, json.loads(json.dumps(store(first))))
    assert stage_options(resumed, 0) == options | {"walls": {(0, 1)}}
    assert changes(store(first), store(resumed), "a") == []
    assert changes(store(first), store(settings(first, env_args={"goal": [3, 0]})), "a") == [
        "env_args.goal: (3, 0) -> [3, 0]"
    ]


def test_a_stored_run_cannot_switch_on_uploads_or_choose_paths():
    got = resolve({}, {"log_to_wandb": True, "save_dir": "elsewhere", "init_from": "x"})
    assert (got.log_to_wandb, got.init_from) == (False, None)
    assert got.save_dir != "elsewhere"


def test_an_edited_function_is_a_change_and_the_same_one_is_not():
    def stored(reward):
        return store(settings(env_args={"reward": reward}))

    before = stored(lambda terms: terms["hp"] * 2)
    assert changes(before, stored(lambda terms: terms["hp"] * 2), "a") == []
    (line,) = changes(before, stored(lambda terms: terms["hp"] * 3), "a")
    assert line.startswith("env_args.reward: ")


def test_a_start_from_other_weights_takes_the_warm_preset_and_keeps_it(monkeypatch):
    monkeypatch.setattr(layers, "training_of", lambda env: replace(GAME, warm_preset="strong"))
    warm = settings(init_from="runs/clone")
    assert (settings().preset, warm.preset, warm.trunk_channels) == ("fast", "strong", 512)
    assert settings(warm).preset == "strong"
    assert settings(init_from="runs/clone", preset="fast").preset == "fast"
    assert settings(settings(), init_from="runs/clone").preset == "fast"
