"""That no submission is written with a library that Kaggle's machines cannot load."""

import platform
import shutil
import sys
import zipfile
from importlib import metadata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from envs.errors import SparringError
from envs.extras import MissingExtra
from envs.library import find_library
from envs.orbit import kaggle_libraries
from envs.orbit.deployed.session import Session
from envs.orbit.game import Game
from envs.orbit.kaggle_libraries import load_problem, onnx_runtime, orbit_library

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="it edits x86-64 ELF files"
)
MACH_O = b"\xcf\xfa\xed\xfe" + bytes(100)


@pytest.fixture(scope="module")
def fitting():
    """The installed library, edited to need no glibc beyond 2.35 whichever system built it."""
    library = find_library("orbit").read_bytes()
    for minor in range(36, 60):
        library = library.replace(b"GLIBC_2.%d\0" % minor, b"GLIBC_2.35\0")
    return library.replace(b"GLIBC_ABI_", b"GLIBC_2.3\0")


def needing(library, version):
    return library.replace(b"GLIBC_2.2.5\0", version.encode().ljust(12, b"\0"))


@pytest.fixture
def install(monkeypatch, tmp_path):
    def install(library):
        (path := tmp_path / "libsparring_orbit.so").write_bytes(library)
        monkeypatch.setattr(kaggle_libraries, "find_library", lambda game: path)
        return path

    return install


def wheel_of(folder, library, tag="manylinux_2_28_x86_64"):
    version = metadata.version("onnxruntime")
    path, info = folder / f"onnxruntime-{version}-py3-none-{tag}.whl", f"onnxruntime-{version}"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"onnxruntime/capi/libonnxruntime.so.{version}", library)
        wheel.writestr("onnxruntime/LICENSE", "The licence")
        wheel.writestr("onnxruntime/ThirdPartyNotices.txt", "The notices")
        wheel.writestr(f"{info}.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        wheel.writestr(
            f"{info}.dist-info/METADATA",
            f"Metadata-Version: 2.1\nName: onnxruntime\nVersion: {version}\n",
        )
    return path


@pytest.mark.parametrize("version", ["GLIBC_2.35", "GLIBC_2.4", "CXXABI_1.3", "GCC_12.0.0"])
def test_what_ubuntu_22_04_has_is_accepted(fitting, version):
    assert load_problem(needing(fitting, version)) is None


@pytest.mark.parametrize("version", ["GLIBC_2.36", "GLIBC_2.100", "GLIBC_ABI_X", "GCC_13.0.0"])
def test_a_later_symbol_version_is_named(fitting, version):
    assert load_problem(needing(fitting, version)) == f"it needs {version}"


def test_another_machine_system_or_c_library_is_named(fitting):
    arm = fitting[:18] + b"\xb7\0" + fitting[20:]
    for foreign in arm, MACH_O, b"MZ" + bytes(100), b"", fitting[:2000]:
        assert load_problem(foreign) == "it is not a library for Linux on x86-64"
    assert load_problem(fitting.replace(b"libc.so.6\0", b"libc.so\0\0\0")) == "it needs libc.so"


@settings(max_examples=60)
@given(st.integers(-2000, 63), st.integers(0, 255))
def test_a_damaged_header_or_section_table_raises_nothing(fitting, place, byte):
    damaged = bytearray(fitting)
    damaged[place] = byte
    assert (load_problem(bytes(damaged)) or "it").startswith("it")


def test_a_library_of_ubuntu_24_04_is_built_again_or_the_extra_is_named(
    fitting, install, monkeypatch
):
    assert orbit_library(str(install(fitting))) == orbit_library() == fitting
    install(needing(fitting, "GLIBC_2.38"))
    monkeypatch.setitem(sys.modules, "ziglang", None)
    with pytest.raises(MissingExtra, match=r"needs GLIBC_2\.38.*the kaggle extra.*pip"):
        orbit_library()
    monkeypatch.setattr(kaggle_libraries, "require_extra", lambda *_: None)
    monkeypatch.setattr(kaggle_libraries, "cross_compile", lambda sources: fitting)
    assert orbit_library() == fitting


def test_a_users_own_library_or_wheel_is_refused_unless_it_fits(fitting, install, tmp_path):
    newer = needing(fitting, "GLIBC_2.38")
    with pytest.raises(SparringError, match=r"glibc 2\.35.*needs GLIBC_2\.38"):
        orbit_library(str(install(newer)))
    with pytest.raises(SparringError, match="is not Sparring's"):
        orbit_library(str(install(fitting.replace(b"orbit_read", b"other_read"))))
    with pytest.raises(SparringError, match=r"needs GLIBC_2\.38"):
        onnx_runtime(str(wheel_of(tmp_path, newer)))
    with pytest.raises(SparringError, match="holds no libonnxruntime"):
        onnx_runtime(str(install(fitting)))


def test_on_another_system_pip_gets_the_linux_wheel(fitting, tmp_path, monkeypatch):
    (package := tmp_path / "installed" / "onnxruntime" / "capi").mkdir(parents=True)
    (package / "libonnxruntime.1.dylib").write_bytes(MACH_O)
    monkeypatch.setattr(kaggle_libraries, "_installed_runtime", lambda: package.parent)
    wheel_of(tmp_path, MACH_O, "macosx_14_0_arm64")
    wheel_of(tmp_path, fitting, "manylinux_2_27_x86_64")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    assert onnx_runtime() == {
        "libonnxruntime.so": fitting,
        "LICENSE": b"The licence",
        "ThirdPartyNotices.txt": b"The notices",
    }


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_cross_compiled_library_plays_a_game_exactly_as_the_installed_one(install):
    sources = find_library("orbit").parent / kaggle_libraries.SOURCES
    path = install(MACH_O)
    shutil.copytree(sources, path.parent / sources.name)
    path.write_bytes(orbit_library())
    game, ours, built = Game.start(1382), Session(), Session(path)
    while not game.over:
        moves = []
        for seat in range(2):
            for session in ours, built:
                session.read(game.observation() | {"player": seat})
            assert all(map(np.array_equal, ours.observe(), built.observe()))
            moves.append(ours.ask("heuristic"))
            assert built.ask("heuristic") == moves[-1]
        game.step(moves)
    with pytest.raises(ValueError, match="Cannot play"):
        built.ask("nobody")
