import shutil

import pytest

from tests.training.imitate.toys import demonstrate


@pytest.fixture(scope="session")
def _collected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("collected") / "demos"
    demonstrate(folder, games=200)
    return folder


@pytest.fixture
def demos(_collected, tmp_path):
    return shutil.copytree(_collected, tmp_path / "demos")
