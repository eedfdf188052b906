import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from envs.errors import SparringError
from training.export.shipping import export

ROOT = Path(__file__).parents[3]
FIXTURE = ROOT / "tests/envs/agents/export_v2"
copy_export = partial(export, check_states=0)


def test_the_command_copies_the_best_model_of_a_run_without_torch(tmp_path):
    shutil.copytree(FIXTURE, tmp_path / "run/best")
    command = [
        "-X",
        "importtime",
        "-m",
        "training.export",
        tmp_path / "run",
        "--to",
        tmp_path / "a/b",
    ]
    done = subprocess.run([sys.executable, *command], cwd=ROOT, capture_output=True, text=True)
    assert json.loads(done.stdout)["source"] == str(tmp_path / "run/best")
    assert " numpy\n" in done.stderr and " torch\n" not in done.stderr
    copies = {path.name: path.read_bytes() for path in (tmp_path / "a/b").iterdir()}
    assert copies == {path.name: path.read_bytes() for path in FIXTURE.glob("policy.*")}


def test_another_policy_is_replaced_only_when_asked(tmp_path):
    (tmp_path / "policy.onnx").write_text("mine")
    with pytest.raises(SparringError, match="already holds another policy"):
        copy_export(FIXTURE, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert copy_export(FIXTURE, tmp_path, overwrite=True) == copy_export(FIXTURE, tmp_path)


@pytest.mark.parametrize(
    ("run", "to", "message"),
    [
        ("random", "out", "holds no export"),
        ("runs/model.zip", "out", "holds no export"),
        ("runs/absent", "out", "There is no model"),
        (FIXTURE, FIXTURE / "policy.json", "is a file"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(run, to, message, tmp_path):
    with pytest.raises(SparringError, match=message):
        copy_export(run, tmp_path / to)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("inside", [".", "best", "checkpoints/1920"])
def test_a_run_is_never_written_into(inside, tmp_path):
    run = shutil.copytree(ROOT / "tests/training/learner/version_1", tmp_path / "run")
    with pytest.raises(SparringError, match="is a run or a checkpoint"):
        copy_export(FIXTURE, run / inside, overwrite=True)
