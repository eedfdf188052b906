"""The command that a missing extra's error gives."""

import shlex
import sys
from importlib import metadata
from pathlib import Path

import pytest

from envs.extras import MissingExtra, require_extra
from envs.shell import command_line, short_path
from tests.conftest import ROOT

#: As an installed wheel's metadata has them.
DECLARED = [
    "numpy>=1.26",
    'robocode-tank-royale~=1.4.0; extra == "tank"',
    'websockets>=15; python_version >= "3.12" and extra == "tank"',
    'pytest; extra == "dev"',
]


def advice():
    with pytest.raises(MissingExtra, match="The bot needs absent, from the tank extra") as error:
        require_extra("absent", "tank", "The bot")
    return str(error.value).partition("Run: ")[2]


def test_it_installs_the_extras_own_packages_into_this_python(monkeypatch):
    monkeypatch.setattr(metadata, "requires", lambda name: DECLARED)
    wanted = ["robocode-tank-royale~=1.4.0", 'websockets>=15; python_version >= "3.12"']
    assert advice().endswith(command_line(["install", *wanted]))
    assert short_path(Path(sys.executable)) in advice()


def test_a_checkout_that_is_not_installed_is_named_by_its_path(monkeypatch):
    def not_installed(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "requires", not_installed)
    assert f"{ROOT}[tank]" in advice()


def test_words_are_quoted_for_the_users_shell():
    words = [r"C:\Users\Jo O'Neil\python.exe", "-m", "pip", "onnx>=1.17", r"runs\a"]
    assert shlex.split(command_line(words, powershell=False)) == words
    assert command_line(words, powershell=True) == (
        r"& 'C:\Users\Jo O''Neil\python.exe' -m pip 'onnx>=1.17' runs\a"
    )
    assert command_line([r".venv\Scripts\pip", "list"], powershell=True)[0] == "."
