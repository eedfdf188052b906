"""What the wheel and the sdist list. `make installs` builds, installs and uses them."""

import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from tests.conftest import ROOT
from tests.install.commands import PACKAGES

#: What using a checkout leaves in it.
LEFT_LYING = ("game.html", "my_bot/submission.tar.gz", "runs/a/model.zip", "envs/__pycache__/a.pyc")


@pytest.fixture(scope="module")
def built(tracked, tmp_path_factory):
    """The folder that has both. The wheel is without its compiled files."""
    pytest.importorskip("scikit_build_core")
    folder = tmp_path_factory.mktemp("checkout")
    for name in (*tracked, *LEFT_LYING):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / (name if name in tracked else "LICENSE"), folder / name)
    script = (
        "from scikit_build_core import build\n"
        "build.build_sdist('dist'); build.build_wheel('dist', {'wheel.cmake': 'false'})"
    )
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)
    return folder / "dist"


def test_the_wheel_has_every_file_of_our_packages_and_nothing_else(built, tracked):
    with zipfile.ZipFile(next(built.glob("*.whl"))) as wheel:
        listed = {name for name in wheel.namelist() if ".dist-info/" not in name}
        assert any(name.endswith(".dist-info/licenses/LICENSE") for name in wheel.namelist())
    assert listed == {n for n in tracked if n.split("/")[0] in PACKAGES}
    assert {f"{package}/py.typed" for package in PACKAGES} <= listed


def test_the_sdist_is_the_repository(built, tracked):
    with tarfile.open(next(built.glob("*.tar.gz"))) as sdist:
        listed = {name.partition("/")[2] for name in sdist.getnames()}
    hosting = {name for name in tracked if name.startswith((".github/", ".gitattributes"))}
    assert listed == tracked - hosting | {"PKG-INFO"}
