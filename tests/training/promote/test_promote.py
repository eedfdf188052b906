import json
import os
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import evaluation
from envs.agents.bots import BuiltInBot, RandomBot
from envs.agents.runtime import Model
from envs.errors import SparringError
from envs.sources import open_batch
from evaluation.contest import Contest
from tests.envs.exports import export_favouring
from tests.training.learner.toys import files
from training.games import GameTraining, Promotion
from training.games.slay_promotion import isolated_combat
from training.promote import gates
from training.promote.__main__ import main
from training.promote.gates import promote
from training.promote.production import Production
from training.runs import atomic

ENV_ID = "Levers-v0"
QUICK = {"games": 40, "check_states": 20, "verbose": 0}


class Levers(gym.Env):
    """One pull, which pays the lever's number and some luck that is the same for every lever."""

    observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.ones(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), action + 100 * self.np_random.normal(), True, False, {}


if ENV_ID not in gym.registry:
    gym.register(ENV_ID, Levers)


def puller(folder, lever, env_id=ENV_ID):
    export_favouring(folder, open_batch(ENV_ID, 1).spec, lever, 1, env_id)
    return folder


def roll_back(folder):
    return Production(folder).roll_back()


def lever_of(folder):
    return evaluation.load_agent(folder)(np.ones(1, np.float32))


@pytest.fixture
def levers(tmp_path):
    return [puller(tmp_path / "runs" / f"lever{lever}", lever) for lever in range(5)]


@pytest.fixture
def production(levers, tmp_path):
    return shutil.copytree(levers[2], tmp_path / "production")


def test_better_policies_replace_it_and_each_can_be_undone(levers, production):
    (production / "notes.txt").write_text("mine")
    first = files(production)
    result = promote(levers[3], production, **QUICK)
    assert result["checks"]["paired_evaluation"]["difference"] == pytest.approx(1, abs=1e-3)
    assert (lever_of(production), lever_of(result["kept"])) == (3, 2)
    assert json.loads((production / "promotion.json").read_text())["checks"] == result["checks"]
    second = files(production)
    promote(levers[4], production, **QUICK)
    assert (production / "notes.txt").read_text() == "mine"
    assert lever_of(roll_back(production)["withdrawn"]) == 4 and files(production) == second
    assert lever_of(roll_back(production)["withdrawn"]) == 3 and files(production) == first
    with pytest.raises(SparringError, match="no earlier policy"):
        roll_back(production)


@pytest.mark.parametrize(
    ("lever", "flags", "code", "after"),
    [
        (1, [], 1, 2),
        (2, [], 1, 2),
        (1, ["--margin=0.9"], 1, 2),
        (1, ["--margin=1.1"], 0, 1),
        (3, ["--dry-run"], 0, 2),
    ],
)
def test_only_a_lead_beyond_the_margin_promotes(lever, flags, code, after, levers, production):
    before = files(production.parent)
    words = [str(levers[lever]), f"--to={production}", "--games=40", "--check-states=20", *flags]
    assert (main(words), lever_of(production)) == (code, after)
    assert (files(production.parent) == before) == (after == 2)


def test_a_rollback_keeps_what_a_user_put_in_the_history(levers, production):
    kept = Path(promote(levers[3], production, **QUICK)["kept"])
    (kept / "notes.txt").write_text("mine")
    roll_back(production)
    assert lever_of(production) == 2
    assert [path.read_text() for path in kept.parent.rglob("notes.txt")] == ["mine"]


def test_the_env_may_be_a_modules_function(levers, production):
    assert promote(levers[3], production, env=f"{__name__}:Levers", **QUICK)["promoted"]


def test_the_games_script_is_the_opponent_and_is_named(tmp_path, capsys):
    flags = "--env tank/Duel-v0 --env-arg max_decisions=5 --games 2 --check-states 4 --dry-run"
    main(["pretrained", f"--to={tmp_path / 'production'}", *flags.split()])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["opponent"] == "walls"
    assert "against walls" in " ".join(printed.err.split())


def test_an_empty_production_takes_what_beats_the_baseline(levers, tmp_path):
    assert not promote(levers[0], tmp_path / "new", **QUICK)["promoted"]
    assert not (tmp_path / "new").exists()
    assert promote(levers[4], tmp_path / "new", **QUICK)["kept"] is None
    assert lever_of(tmp_path / "new") == 4


def test_an_export_that_differs_from_torch_is_not_promoted(levers, production, monkeypatch):
    run = Model.run
    monkeypatch.setattr(Model, "run", lambda *a: [np.roll(run(*a)[0], 1, axis=1), *run(*a)[1:]])
    checks = promote(levers[3], production, **QUICK)["checks"]
    assert checks["paired_evaluation"]["passed"] and checks["export_parity"]["different"] == 20
    assert files(production) == files(levers[2])


def test_a_game_has_parts_partners_and_checks_of_its_own(levers, tmp_path, monkeypatch):
    root, verdicts = tmp_path / "production", [False, True]
    shutil.copytree(levers[2], root / "arm")
    shutil.copytree(levers[0], root / "leg")
    monkeypatch.setattr(Levers, "__init__", lambda self, helper=None: None, raising=False)
    rules = Promotion(
        "arm", {"helper": "leg"}, {"own": lambda contest: {"passed": verdicts.pop(0)}}
    )
    monkeypatch.setattr(gates, "training_of", lambda env: GameTraining(promotion=rules))
    assert not promote(levers[3], root, **QUICK)["promoted"] and lever_of(root / "arm") == 2
    assert promote(levers[3], root / "arm", **QUICK)["options"] == {"helper": str(root / "leg")}
    assert (lever_of(root / "arm"), lever_of(root / "leg")) == (3, 0)
    roll_back(root)
    assert (lever_of(root / "arm"), lever_of(root / "leg")) == (2, 0)


def test_a_parts_folder_rolls_back_that_part_alone(levers, tmp_path):
    root = tmp_path / "production"
    for part in ("arm", "leg"):
        shutil.copytree(levers[2], root / part)
        Production(root).install(part, evaluation.load_agent(levers[3]).policy.files, {})
    roll_back(root / "arm")
    assert (lever_of(root / "arm"), lever_of(root / "leg")) == (2, 3)
    with pytest.raises(SparringError, match="no earlier policy"):
        roll_back(root / "arm")


@pytest.mark.parametrize("failing_write", range(1, 6))
def test_a_full_disk_leaves_one_whole_policy(failing_write, levers, production, monkeypatch):
    writes, write = iter(range(1, 100)), Path.write_bytes

    def fills_up(path, contents):
        if next(writes) == failing_write:
            raise OSError(28, "No space left on device")
        return write(path, contents)

    monkeypatch.setattr(Path, "write_bytes", fills_up)
    with pytest.raises(OSError, match="No space left"):
        promote(levers[3], production, **QUICK)
    assert files(production) == files(levers[2])
    promote(levers[4], production, **QUICK)
    roll_back(production)
    assert lever_of(production) == 2
    with pytest.raises(SparringError, match="no earlier policy"):
        roll_back(production)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux swaps folders in one step")
def test_production_is_never_absent_for_a_moment(levers, production, monkeypatch):
    if not atomic._exchange(levers[0], levers[1]):
        pytest.skip("this file system cannot swap folders")
    rename = os.replace

    def watched(*paths):
        rename(*paths)
        assert production.exists()

    monkeypatch.setattr(os, "replace", watched)
    assert promote(levers[3], production, **QUICK)["promoted"] and lever_of(production) == 3


def test_version_1_can_be_rolled_back(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("version_1"), tmp_path / "copy")
    assert lever_of(folder / "production") == 3
    roll_back(folder / "production")
    assert lever_of(folder / "production") == 2


def test_bad_input_is_named_and_changes_nothing(levers, production, tmp_path, monkeypatch):
    other, run = puller(tmp_path / "other", 4, "CartPole-v1"), tmp_path / "run"
    (run / "checkpoints/64").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    before = files(tmp_path)
    for words, message in (
        ([other, "--to", production], "for Levers-v0, and .*other for CartPole-v1"),
        (["random", "--to", production], "holds no export"),
        ([levers[3], "--to", run], "is a run or a checkpoint"),
        ([levers[3], "--to", "."], "holds the current folder"),
        ([levers[3], "--to", production, "--margin=nan"], "margin is 'nan'"),
        ([levers[3], "--to", production, "--games=1"], "games is 1"),
        ([levers[3], "--to", production, "--rollback"], "takes --to alone"),
        (["--to", production], "nothing to promote"),
        (["--to", production, "--rollback"], "no earlier policy"),
    ):
        with pytest.raises(SparringError, match=message):
            main(list(map(str, words)))
    assert files(tmp_path) == before


def test_isolated_combat_fails_a_worse_fighter_and_passes_an_equal_one():
    good, bad = BuiltInBot("heuristic"), RandomBot()
    same, worse = (
        isolated_combat(Contest(each, good, "slay/Combat-v2", {}, "random", games=2))
        for each in (good, bad)
    )
    assert same["passed"] and same["ci95"] == [0, 0] and same["fights"] == 18 * 20
    assert not worse["passed"] and worse["difference"] < -0.2
