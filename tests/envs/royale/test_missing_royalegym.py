"""RoyaleGym's scripts, where it is not installed. tests/royalegym plays them."""

import importlib.util
import sys
from types import SimpleNamespace

import pytest

from envs import extras
from envs.royale import ENV_ID
from evaluation import load_agent


@pytest.mark.parametrize(("python", "fix"), [((3, 11), "needs Python 3.12"), ((3, 12), "Run: ")])
def test_patient_names_the_extra_and_a_fix_that_can_work(monkeypatch, python, fix):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name: None if name == "royalegym" else find(name)
    )
    pretended = SimpleNamespace(version_info=python, executable=sys.executable)
    monkeypatch.setattr(extras, "sys", pretended)
    with pytest.raises(extras.MissingExtra, match=f"the royalegym extra.*{fix}"):
        load_agent("patient", env=ENV_ID)
