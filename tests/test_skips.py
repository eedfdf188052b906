import os
import subprocess
import sys

from tests.conftest import ROOT

TESTS = """
import pytest

def test_expected():
    pytest.skip("no CUDA GPU")

def test_unexpected():
    pytest.skip("somebody forgot a package")

@pytest.mark.skipif(True, reason="so did somebody else")
def test_marked():
    pass
"""


def test_an_unexpected_skip_fails_only_where_skips_are_strict(tmp_path):
    (tmp_path / "test_some.py").write_text(TESTS)
    (tmp_path / "test_all.py").write_text("import pytest\npytest.importorskip('absent_package')")
    variables = os.environ | {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def summary(*flags):
        words = [sys.executable, "-m", "pytest", "-q", "-p", "tests.skips", *flags]
        done = subprocess.run(words, cwd=tmp_path, env=variables, capture_output=True, text=True)
        return done.stdout.splitlines()[-1].partition(" in ")[0]

    assert summary() == "4 skipped"
    strict = summary("--strict-skips", "--continue-on-collection-errors")
    assert strict == "1 failed, 1 skipped, 2 errors"
