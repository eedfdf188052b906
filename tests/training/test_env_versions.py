"""Weights and demonstrations of another version of an env are refused, though the spaces fit."""

from dataclasses import replace

import pytest

from envs.errors import SparringError
from envs.registry import GAMES, make_batch
from evaluation import load_agent
from training import Learner
from training.imitate.cloning import clone
from training.imitate.collecting import collect
from training.rounds.learner import RoundLearner

OLD, NEW = "connect_four/Duel-v0", "connect_four/Duel-v1"
REFUSAL = f"was made on {OLD}, and this is {NEW}"
TINY = {"n_envs": 4, "steps_per_update": 64, "ppo_batch_size": 64, "eval_games": 2, "test_games": 2}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    Learner(OLD, save_dir=folder / "run", threads=1, device="cpu", **TINY).learn(64)
    collect(env=OLD, agent="heuristic", games=4, to=folder / "demos")
    (folder / "export").mkdir()
    for file in (folder / "run/best").glob("policy.*"):
        (folder / "export" / file.name).write_bytes(file.read_bytes())
    return folder


@pytest.fixture(autouse=True)
def _upgraded(old, monkeypatch):
    monkeypatch.setitem(GAMES, NEW, replace(GAMES[OLD], id=NEW))
    monkeypatch.delitem(GAMES, OLD)


@pytest.mark.parametrize("weights", ["run", "export"])
def test_no_learner_starts_from_them(old, weights, tmp_path):
    start = str(old / weights)
    with pytest.raises(SparringError, match=REFUSAL):
        Learner(NEW, save_dir=tmp_path / "run", init_from=start, **TINY).learn(64)
    with pytest.raises(SparringError, match=REFUSAL):
        RoundLearner(make_batch(NEW, 1).spec, tmp_path / "rounds", env_id=NEW, init_from=start)
    assert not (tmp_path / "run").exists()


def test_no_agent_is_loaded_from_them(old):
    with pytest.raises(SparringError, match=REFUSAL):
        load_agent(old / "run", env=NEW)


def test_no_clone_learns_from_them(old, tmp_path):
    with pytest.raises(SparringError, match=REFUSAL):
        clone(demos=old / "demos", env=NEW, save_dir=tmp_path / "clone")
