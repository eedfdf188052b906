import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent
# The tests run side by side, and a thread pool in each would only make them wait on one another.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# The manual imports onnxruntime itself, which would otherwise report to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ["SPARRING_CACHE_DIR"] = str(ROOT / "build" / "cache")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_dir():
    """The full reference traces and recordings, which a plain clone does not have."""
    folder = Path(os.environ.get("SPARRING_REFERENCE_DIR", ROOT.parent / "shared"))
    if not (folder / "slay").is_dir():
        pytest.skip(f"no reference data in {folder}; set SPARRING_REFERENCE_DIR to where it is")
    return folder


@pytest.fixture(scope="session")
def python37():
    """A real Python 3.7 with ONNX Runtime. `make test` sets one up where the machine can."""
    probe = "import sys, onnxruntime; sys.exit(sys.version_info[:2] != (3, 7))"
    named = os.environ.get("SPARRING_PYTHON37", "")
    for python in filter(
        None, map(shutil.which, (named, ROOT / ".venv/python37/bin/python", "python3.7"))
    ):
        if subprocess.run([python, "-c", probe], capture_output=True).returncode == 0:
            return str(python)
    pytest.skip("no Python 3.7 with ONNX Runtime; set SPARRING_PYTHON37 to one")
