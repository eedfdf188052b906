"""The two native libraries in a Kaggle submission: ours and ONNX Runtime's.

Each is checked against Kaggle's image. Where the installed one would not load there, ours is
cross-compiled with Zig, and ONNX Runtime's is taken from its Linux wheel.
"""

from __future__ import annotations

import io
import subprocess
import sys
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path

from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection

from envs.errors import SparringError
from envs.extras import require_extra
from envs.library import find_library
from envs.orbit.deployed.submission import LIBRARY, RUNTIME
from harnesses.kinds import expand_home

#: Kaggle's image is Ubuntu 22.04 on x86-64. These are its system libraries, and the newest symbol
#: versions in them.
SYSTEM_LIBRARIES = {
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libdl.so.2",
    "libgcc_s.so.1",
    "libm.so.6",
    "libpthread.so.0",
    "librt.so.1",
    "libstdc++.so.6",
}
NEWEST_VERSIONS = {"GLIBC": (2, 35), "GLIBCXX": (3, 4, 30), "CXXABI": (1, 3, 13), "GCC": (12, 0, 0)}
#: Where CMakeLists.txt installs the library's sources, beside the library.
SOURCES = "_sparring_native-sources"
#: As in CMakeLists.txt, floats are never fused. Zig's runtime may not test a CPU's features.
ZIG_FLAGS = (
    *("-target", "x86_64-linux-gnu.2.28", "-mcpu=baseline", "-std=c++20", "-O3", "-DNDEBUG"),
    *("-ffp-contract=off", "-fvisibility=hidden", "-fPIC", "-shared", "-s"),
    "-DSPARRING_BASELINE",
)
#: pip matches a platform tag exactly, so every one that Kaggle's glibc can load is listed.
WHEEL_PLATFORMS = [
    f"manylinux_2_{minor}_x86_64" for minor in range(17, NEWEST_VERSIONS["GLIBC"][1] + 1)
]
#: ONNX Runtime's licence requires that these go with it.
NOTICES = ("LICENSE", "ThirdPartyNotices.txt")
SHOWN_ERROR_LINES = 5


def load_problem(library: bytes) -> str | None:
    """Why Kaggle's image could not load a shared library, or None if it could."""
    try:
        elf = ELFFile(io.BytesIO(library))
        if (elf.elfclass, elf["e_machine"], elf["e_type"]) != (64, "EM_X86_64", "ET_DYN"):
            return "it is not a library for Linux on x86-64"
        needed = [
            tag.needed  # type: ignore[attr-defined]
            for section in elf.iter_sections()
            if isinstance(section, DynamicSection)
            for tag in section.iter_tags("DT_NEEDED")
        ]
        versions = [
            version.name
            for section in elf.iter_sections()
            if isinstance(section, GNUVerNeedSection)
            for _, of_one_library in section.iter_versions()
            for version in of_one_library
        ]
    except Exception:  # A damaged file makes pyelftools raise errors of many kinds.
        return "it is not a library for Linux on x86-64"
    if not needed:
        return "it names no C library"
    missing = [name for name in needed if name not in SYSTEM_LIBRARIES]
    missing += [version for version in versions if not _is_on_kaggle(version)]
    return f"it needs {', '.join(dict.fromkeys(missing))}" if missing else None


def _is_on_kaggle(version: str) -> bool:
    family, _, number = version.partition("_")
    parts = number.split(".")
    # A version that is no number, such as GLIBC_ABI_DT_RELR, marks a feature of a later glibc.
    if family not in NEWEST_VERSIONS or not all(map(str.isdecimal, parts)):
        return False
    return tuple(map(int, parts)) <= NEWEST_VERSIONS[family]


def orbit_library(given: str | None = None) -> bytes:
    """Our C library, in a build that Kaggle can load. `given` is the path of the user's own."""
    if given is not None:
        library = _read(given)
        _check(library, given, "Leave out library=, and the export builds one that it can.")
        if b"orbit_read" not in library:
            raise SparringError(f"{given} is not Sparring's {LIBRARY}. Check the path.")
        return library
    installed = find_library("orbit")
    library = installed.read_bytes()
    if problem := load_problem(library):
        reason = f"Kaggle cannot load {installed.name}, since {problem}."
        require_extra("ziglang", "kaggle", f"{reason} Building one that it can")
        print(f"{reason} Building one that it can, which takes a minute or two.", file=sys.stderr)
        library = cross_compile(installed.parent / SOURCES)
        _check(library, "what Zig built", "Export on Ubuntu 22.04, or in a container of it.")
    return library


def cross_compile(sources: Path) -> bytes:
    if not (files := sorted(sources.rglob("*.cpp"))):
        raise SparringError(f"{sources} is missing. Install Sparring again.")
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, LIBRARY)
        _run_module(
            ["ziglang", "c++", *ZIG_FLAGS, f"-I{sources}", *map(str, files), "-o", str(output)],
            "Zig could not build the library",
            "Export on Ubuntu 22.04, or in a container of it.",
        )
        return output.read_bytes()


def onnx_runtime(wheel: str | None = None) -> dict[str, bytes]:
    """ONNX Runtime's C library and its notices, by file name. `wheel` is the user's own."""
    if wheel is not None:
        return _from_wheel(_read(wheel), wheel)
    files = _from_package(_installed_runtime())
    if files and not load_problem(files[RUNTIME]):
        return files
    print("Downloading ONNX Runtime's wheel for Kaggle's machines.", file=sys.stderr)
    wanted = f"onnxruntime<={metadata.version('onnxruntime')}"
    platforms = [f"--platform={platform}" for platform in WHEEL_PLATFORMS]
    with tempfile.TemporaryDirectory() as folder:
        _run_module(
            ["pip", "download", wanted, "--no-deps", *platforms, "--dest", folder],
            "pip could not download ONNX Runtime",
            "Get its wheel for manylinux x86_64, and add --format-arg runtime=WHEEL.",
        )
        (downloaded,) = Path(folder).glob("*.whl")
        return _from_wheel(downloaded.read_bytes(), downloaded.name)


def _installed_runtime() -> Path:
    return Path(str(metadata.distribution("onnxruntime").locate_file("onnxruntime")))


def _from_wheel(wheel: bytes, name: str) -> dict[str, bytes]:
    fix = "Use onnxruntime's wheel for manylinux x86_64, of any Python version."
    try:
        files = _from_package(zipfile.Path(io.BytesIO(wheel), "onnxruntime/"))
    except (zipfile.BadZipFile, KeyError, OSError):
        files = None
    if files is None:
        raise SparringError(f"{name} holds no {RUNTIME} with its licence. {fix}")
    _check(files[RUNTIME], name, fix)
    return files


def _from_package(package: Path | zipfile.Path) -> dict[str, bytes] | None:
    for file in (package / "capi").iterdir():
        if file.name.startswith(RUNTIME):
            notices = {name: (package / name).read_bytes() for name in NOTICES}
            return {RUNTIME: file.read_bytes(), **notices}
    return None


def _check(library: bytes, name: str, fix: str) -> None:
    if problem := load_problem(library):
        raise SparringError(
            f"Kaggle runs Linux on x86-64 with glibc 2.35, and cannot load {name}: {problem}. {fix}"
        )


def _read(path: str) -> bytes:
    try:
        return expand_home(str(path)).read_bytes()
    except OSError as error:
        raise SparringError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _run_module(words: list[str], failure: str, fix: str) -> None:
    done = subprocess.run(
        [sys.executable, "-m", *words], capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        cause = "\n".join(done.stderr.splitlines()[-SHOWN_ERROR_LINES:])
        raise SparringError(f"{failure}:\n{cause}\n{fix}")
