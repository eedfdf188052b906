import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def python37():
    """A real Python 3.7 with NumPy. `make test` sets one up where the machine can."""
    probe = "import sys, numpy; sys.exit(sys.version_info[:2] != (3, 7))"
    named = os.environ.get("SPARRING_PYTHON37", "")
    for python in filter(
        None, map(shutil.which, (named, ROOT / ".venv/python37/bin/python", "python3.7"))
    ):
        if subprocess.run([python, "-c", probe], capture_output=True).returncode == 0:
            return str(python)
    pytest.skip("no Python 3.7 with NumPy; set SPARRING_PYTHON37 to one")


@pytest.fixture(autouse=True)
def no_bot_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("BOT_")]:
        monkeypatch.delenv(name)
