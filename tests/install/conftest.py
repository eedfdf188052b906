import shutil
import subprocess

import pytest

from tests.conftest import ROOT


@pytest.fixture(scope="session")
def tracked():
    """The repository's files, as paths from its root."""
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("this is not a git checkout")
    listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, encoding="utf-8")
    return {name for name in listed.split("\0") if (ROOT / name).is_file()}
