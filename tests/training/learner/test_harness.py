"""Training on a JSON-Lines game, and what its stored run may not do."""

import json
import shutil
import sys
import zipfile

import pytest

from envs.errors import SparringError
from evaluation.report import evaluate
from tests.harnesses.servers import nim
from training import Learner
from training.export.shipping import export
from training.promote.gates import promote
from training.settings.stored import inherit, to_json

ENV = "harness/Game-v0"
SECRET = "open-sesame"
SMALL = {"n_envs": 4, "steps_per_update": 128, "ppo_batch_size": 64, "eval_games": 4, "verbose": 0}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("harness") / "run"
    opponent = "heuristic:1,self:1"
    Learner(ENV, env_args=nim(token=SECRET), opponent=opponent, save_dir=folder, **SMALL).learn(256)
    return folder


def test_a_run_with_self_play_resumes_and_is_evaluated_once_its_command_is_given(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    assert Learner(save_dir=copy, env_args=nim(), verbose=0).learn(512).steps >= 512
    report = evaluate(copy, episodes=4, options=nim(), opponent=run)
    assert report["wins"] + report["losses"] == 4


def test_no_file_or_report_holds_a_variables_value(run, tmp_path):
    options = nim(token=SECRET)
    lenient = {"games": 2, "margin": 100, "check_states": 4, "verbose": 0}
    reports = [
        promote(run, tmp_path / "production", env_args=options, **lenient),
        evaluate(run, episodes=2, options=options),
    ]
    files = [path for folder in (run, tmp_path) for path in folder.rglob("*") if path.is_file()]
    texts = {path: path.read_bytes() for path in files} | {"reports": str(reports).encode()}
    for path in filter(zipfile.is_zipfile, files):
        with zipfile.ZipFile(path) as archive:
            texts |= {path / name: archive.read(name) for name in archive.namelist()}
    assert [path for path in texts if SECRET.encode() in texts[path]] == []
    for path in (run / "settings.json", tmp_path / "production/promotion.json", "reports"):
        assert b"TOKEN" in texts[path]


@pytest.mark.parametrize(
    "place",
    [
        lambda secret: {"curriculum": {"stages": [{"options": {"env_vars": secret}}]}},
        lambda secret: {"vary": {"env-args.env-vars": [secret]}},
    ],
    ids=["stage", "vary"],
)
def test_a_nested_secret_is_hidden_and_a_change_in_it_still_shows(place):
    stored = to_json(place({"TOKEN": SECRET}))
    assert SECRET not in str(stored)
    assert stored == to_json(place({"TOKEN": SECRET})) != to_json(place({"TOKEN": "another"}))
    with pytest.raises(SparringError, match="again"):
        inherit(stored, {}, "runs/a")


@pytest.mark.parametrize(
    "stored",
    [
        {"env": ENV, "vary": {"env_args.command": ["a", "b"]}},
        {"env": ENV, "vary": {"env-args.encoder": "a:A,b:B"}},
        {"env": ENV, "vary": {"env_args": {"command": ["a", "b"]}}},
        {"vary": {"opponent": ["random", "theirs.zip"]}},
        {"vary": {"curriculum": ["a.toml", "b.toml"]}},
        {"curriculum": {"stages": [{"options": {"combat": "theirs.zip"}}]}},
    ],
    ids=str,
)
def test_nor_does_a_sweeps_vary_or_a_stage_supply_code(stored):
    with pytest.raises(SparringError, match="again"):
        inherit(stored, {}, "sweeps/a")
    assert inherit(stored, stored, "sweeps/a") == {}


def test_a_stored_command_is_never_run(run, tmp_path):
    copy, sign = shutil.copytree(run, tmp_path / "run"), tmp_path / "ran"
    command = [sys.executable, "-c", f"open({str(sign)!r}, 'w')"]
    for path, key in ((copy / "settings.json", "env_args"), (copy / "best/policy.json", "options")):
        stored = json.loads(path.read_text())
        stored.get("settings", stored)[key] = {"command": command}
        path.write_text(json.dumps(stored))
    export(copy, tmp_path / "export", check_states=0)
    for use in (
        lambda: Learner(save_dir=copy),
        lambda: evaluate(copy),
        lambda: evaluate("random", rival=tmp_path / "export"),
        lambda: evaluate(tmp_path / "export", ENV),
    ):
        with pytest.raises(SparringError, match=r"command.*can run code"):
            use()
    assert not sign.exists()


@pytest.mark.parametrize("option", ["command", "cwd", "env_vars", "encoder"])
def test_no_stored_setting_supplies_an_option_that_picks_code(option):
    stages = {"stages": [{"options": {option: "x"}}]}
    for stored in ({"env_args": {option: "x"}}, {"curriculum": stages}, {"curriculum": "a.toml"}):
        for theirs, given in (({"env": ENV}, {}), ({"env": "slay/Combat-v2"}, {"env": ENV})):
            with pytest.raises(SparringError, match="again"):
                inherit(stored | theirs, given, "runs/a")
    harmless = {"env": ENV, "curriculum": {"stages": [{"options": {"max_decisions": 5}}]}}
    assert inherit(harmless, {}, "runs/a") == harmless
