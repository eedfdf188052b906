"""A stored run keeps its settings, however the presets have changed since."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.training.learner.toys import ENV_ID, SMALL, UPDATE, metrics
from training import Learner, games
from training.games import GameTraining, connect_four
from training.settings import released
from training.settings.stored import store

ENV, RELEASED_RUN = (
    "connect_four/Duel-v0",
    Path(__file__).parents[2] / "formats/version_1/self_play",
)
#: As tests/formats/making.py gave them to the release.
COMMAND = {
    **{"architecture": "mlp", "trunk_channels": 4, "trunk_blocks": 0, "critic_hidden": 4},
    **{"n_envs": 2, "steps_per_update": 16, "ppo_batch_size": 16, "eval_games": 2},
    **{"opponent": "random:1,self:2", "pool_size": 2, "snapshot_every": 16},
    **{"threads": 1, "precision": "fp32", "compile": False},
}
RETUNED = {
    **{"trunk_channels": 24, "ppo_epochs": 9, "policy_lr": 0.5, "ppo_minibatch_size": 4},
    **{"opponent": "heuristic", "env_args": {"max_decisions": 7}},
}


def stored_in(run):
    settings = json.loads((run / "settings.json").read_bytes())
    return {name: each for name, each in settings.items() if name not in ("format", "version")}


@pytest.mark.parametrize("name", ["fast", "renamed"])
@pytest.mark.parametrize("way", ["save_dir", "command", "both"])
def test_a_released_run_resumes_as_it_was_trained(tmp_path, monkeypatch, name, way):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(connect_four, "TRAINING", GameTraining(presets={name: RETUNED}))
    run = shutil.copytree(RELEASED_RUN, Path("runs/connect_four-duel-v0"))
    given = {} if way == "save_dir" else {"env": ENV, **COMMAND}
    resumed = Learner(**given, **({} if way == "command" else {"save_dir": run}))
    assert resumed.steps == 48
    assert store(resumed.settings, 1).items() >= stored_in(run).items()


def test_a_command_finds_its_run_after_its_presets_opponent_has_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = shutil.copytree(RELEASED_RUN, Path("runs/connect_four-duel-v0"))
    monkeypatch.setitem(released.PRESETS, ENV, {"fast": {"opponent": COMMAND["opponent"]}})
    monkeypatch.setattr(connect_four, "TRAINING", GameTraining(presets={"fast": RETUNED}))
    same = {name: each for name, each in COMMAND.items() if name != "opponent"}
    assert Learner(ENV, **same).settings.opponent == stored_in(run)["opponent"]
    assert Learner(ENV, **same, opponent="random").steps == 0


def test_a_run_with_no_preset_takes_nothing_from_one_that_its_env_has_gained(run, monkeypatch):
    monkeypatch.setattr(games, "GENERAL", replace(games.GENERAL, presets={"new": RETUNED}))
    before = stored_in(run)
    Learner(ENV_ID, save_dir=run, **SMALL).learn(31 * UPDATE)
    assert stored_in(run) == before | {"timestep_limit": 31 * UPDATE}
    assert metrics(run)[-1]["train/policy_lr"] == before["policy_lr"]
