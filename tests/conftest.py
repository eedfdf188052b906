import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent
# The tests run side by side, and a thread pool in each would only make them wait on one another.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_dir():
    """The full reference traces and recordings, which a plain clone does not have."""
    folder = Path(os.environ.get("SPARRING_REFERENCE_DIR", ROOT.parent / "shared"))
    if not (folder / "slay").is_dir():
        pytest.skip(f"no reference data in {folder}; set SPARRING_REFERENCE_DIR to where it is")
    return folder
