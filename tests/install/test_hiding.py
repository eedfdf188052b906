"""A user's own module with the name of one of our packages."""

import os
import subprocess
import sys

import pytest

from tests.conftest import ROOT

THEIRS = "print('their code ran')\n"


def python(folder, *arguments):
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    # With no site-packages, since an editable install there would be found first.
    words = [sys.executable, "-S", *arguments]
    return subprocess.run(words, cwd=folder, env=variables, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("file", "hider", "command"),
    [
        ("envs.py", "envs.py", "training.maskable_ppo"),
        ("envs/__init__.py", "envs", "evaluation.evaluate"),
        ("evaluation.py", "evaluation.py", "training.export"),
        ("harnesses.py", "harnesses.py", "training.maskable_ppo"),
    ],
)
def test_a_command_names_what_is_in_its_way(tmp_path, file, hider, command):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(THEIRS)
    done = python(tmp_path, "-m", command)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.startswith(f"error: {tmp_path.resolve() / hider} hides Sparring's package")


def test_an_import_names_it_too(tmp_path):
    (tmp_path / "envs.py").write_text(THEIRS)
    last = python(tmp_path, "-c", "import training").stderr.splitlines()[-1]
    assert last.startswith("ImportError: ") and "envs.py hides Sparring's package envs" in last


def test_the_way_out_works(tmp_path):
    (tmp_path / "envs.py").write_text(THEIRS)
    assert python(tmp_path, "-P", "-c", "import training").returncode == 0


def test_a_folder_of_data_hides_nothing(tmp_path):
    (tmp_path / "envs").mkdir()
    assert python(tmp_path, "-c", "import training").returncode == 0
