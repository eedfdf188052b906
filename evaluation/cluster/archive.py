"""A value with what it needs on another machine: the user's modules, and the files that it names.

An archive is sent through Ray's object store. Ray's `runtime_env` takes local files only in
`ray.init`, which the user's script may have called already, and a sweep's folders change later.
Modules go as source files, since pickling one by value would not serve an import inside a
function, a Gymnasium entry point or an env's worker process.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import io
import os
import pickle
import re
import shutil
import socket
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import psutil

from envs.adapters.workers import TracebackPickler
from envs.agents.export_files import ALL_EXPORT_FILES, load_best
from envs.agents.exported import ExportedPolicy
from envs.agents.mix import read_mix
from envs.agents.names import agent_file, split_name
from envs.agents.places import locate, using_copies
from envs.errors import SparringError, one_line
from envs.registry import is_native
from harnesses.command import PACKAGES

INSTALL_FOLDERS = {"site-packages", "dist-packages"}
#: The compiled engine, and the digest of its sources that the build leaves beside it.
ENGINE, ENGINE_DIGEST = "_sparring_native", "_sparring_native.digest"
DIGEST_LENGTH = 8
#: A local cluster's processes are given an empty home, and this holds the user's own. Restoring it
#: by `runtime_env` would waste the workers that Ray starts ahead.
HOME_VARIABLE, HOMES = "SPARRING_USER_HOME", ("HOME", "USERPROFILE")
#: An agent's script is sent with its whole folder, unless that is larger than this.
MAX_BYTES_BESIDE_SCRIPT = 100 << 20
#: Followed by the id of the process that uses the folder.
TEMPORARY_PREFIX = f"sparring-on-{socket.gethostname()}-"

#: A folder's files, by relative path with forward slashes.
Tree = dict[str, bytes]
#: Files, and the one that a path stands for, or "" if it stands for the folder.
Copy = tuple[Tree, str]


class WholePath(str):
    """A file or folder to send whole. Any other path is sent only if it names an agent."""

    __slots__ = ()


@dataclass(frozen=True)
class Archive:
    #: The sender's `project_version`.
    version: str
    #: Unpickling may need `modules`, so Ray must not do it.
    pickled: bytes
    modules: Tree
    #: By path, as the user wrote it.
    copies: Mapping[str, Copy]


def pack(value: Any, with_modules: bool = True) -> Archive:
    """Includes the agents, Gymnasium ids and `WholePath`s that `value` names."""
    names = list(strings_in(value))
    copies = {str(name): _copy_whole(name) for name in names if isinstance(name, WholePath)}
    copies |= {name: _copy_agent(name) for name in set(names) - copies.keys()}
    registered = {
        name: gym.registry[name] for name in gym.registry.keys() & names if not is_native(name)
    }
    try:
        TracebackPickler(pickled := io.BytesIO()).dump((value, registered))
    except (pickle.PicklingError, TypeError, AttributeError, ValueError) as error:
        raise SparringError(
            f"The env, an agent or the network cannot be sent to the cluster ({one_line(error)}). "
            "Name an agent by its path, and let a function open what it needs when it is called."
        ) from error
    modules = _users_modules() if with_modules else {}
    found = {name: copy for name, copy in copies.items() if copy}
    return Archive(project_version(), pickled.getvalue(), modules, found)


@contextlib.contextmanager
def unpacked(archive: Archive) -> Iterator[Any]:
    """The value, while `envs.agents.places.locate` finds the files that came with it."""
    if (version := project_version()) != archive.version:
        raise SparringError(
            f"It has another version of Sparring: its digest is {version}, and this command's is "
            f"{archive.version}. Install the same commit on every node, which builds its engine "
            "again."
        )
    if home := os.environ.pop(HOME_VARIABLE, None):
        os.environ.update(dict.fromkeys(HOMES, home))
    _install_modules(archive.modules)
    with temporary_folder() as scratch:
        # A job of a tournament needs only two of the agents, so a copy is written when it is read.
        places = {
            written: cache(partial(write_tree, Path(scratch, str(number)), *copy))
            for number, (written, copy) in enumerate(archive.copies.items())
        }
        with using_copies(places):
            try:
                value, registered = pickle.loads(archive.pickled)
            except ImportError as error:
                raise SparringError(
                    f"What it was sent needs a package that it lacks ({one_line(error)}). "
                    "Install that there."
                ) from error
            gym.registry.update(registered)
            yield value


def temporary_folder() -> tempfile.TemporaryDirectory[str]:
    """One that `remove_abandoned_folders` removes if Ray kills this process."""
    return tempfile.TemporaryDirectory(prefix=f"{TEMPORARY_PREFIX}{os.getpid()}-")


def remove_abandoned_folders() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{TEMPORARY_PREFIX}*"):
        owner = re.fullmatch(r"([0-9]{1,9})-\w+", folder.name.removeprefix(TEMPORARY_PREFIX))
        if owner and not psutil.pid_exists(int(owner[1])):
            shutil.rmtree(folder, ignore_errors=True)


@cache
def project_version() -> str:
    """A digest of Sparring's Python, its pretrained policies and the engine as it was built."""
    root = Path(__file__).parents[2]
    tree = {}
    for path in (each for package in PACKAGES for each in _files_under(root / package)):
        if path.suffix == ".py" or path.name in ALL_EXPORT_FILES:
            tree[path.relative_to(root).as_posix()] = path.read_bytes().replace(b"\r\n", b"\n")
    engine = importlib.util.find_spec(ENGINE)
    if engine and (built := Path(str(engine.origin)).with_name(ENGINE_DIGEST)).exists():
        tree[ENGINE_DIGEST] = built.read_bytes()
    return _digest(tree)


def read_tree(folder: Path, files: Iterable[Path] | None = None) -> Tree:
    chosen = _files_under(folder) if files is None else files
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in chosen}


def write_tree(folder: Path, tree: Tree, entry: str = "") -> Path:
    """Returns the path of `entry` in it."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, contents in tree.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)
    return folder / entry


def _files_under(folder: Path) -> Iterator[Path]:
    """Without hidden files, such as locks and unfinished writes, or Python's caches."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_dir():
            yield from _files_under(path)
        elif path.is_file():
            yield path


def _digest(tree: Tree) -> str:
    total = hashlib.sha256()
    for name in sorted(tree):
        total.update(f"{name} {len(tree[name])} ".encode() + tree[name])
    return total.hexdigest()[:DIGEST_LENGTH]


def strings_in(value: Any) -> Iterator[str]:
    """Any text that could name an env or an agent: in a mix, say, or as an agent's option."""
    if isinstance(value, str | os.PathLike):
        yield (text := os.fspath(value))
        with contextlib.suppress(SparringError):
            for member, _ in read_mix(str(text)):
                yield member
                name, options = split_name(member)
                yield from map(str, (name, *options.values()))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from strings_in(each)
    elif isinstance(value, Mapping):
        yield from strings_in(list(value.values()))
    elif isinstance(value, partial):
        yield from strings_in([value.func, value.args, value.keywords])
    elif is_dataclass(value) and not isinstance(value, type):
        yield from strings_in([getattr(value, each.name) for each in fields(value)])


def _copy_whole(written: str) -> Copy | None:
    if (path := locate(written)).is_dir():
        return read_tree(path), ""
    return _copy_file(path) if path.exists() else None


def _copy_agent(written: str) -> Copy | None:
    """None unless it names an agent. Of a run, only the export that plays is copied."""
    if not (written and os.path.exists(path := locate(written))):  # noqa: PTH110 - never raises
        return None
    if path.is_file() and path.suffix.lower() == ".zip":
        return _copy_file(path)
    if policy := load_best(path, ExportedPolicy.load):
        return dict(policy.files), ""
    if file := agent_file(written):
        if file.is_dir():  # The folder's name is the bot's.
            return {
                f"{file.name}/{name}": data for name, data in read_tree(file).items()
            }, file.name
        return _copy_script(file) if file.suffix == ".py" else _copy_file(file)
    return None


def _copy_file(path: Path) -> Copy:
    return {path.name: path.read_bytes()}, path.name


def _copy_script(script: Path) -> Copy:
    files, size = [], 0
    for path in _files_under(script.parent):
        files.append(path)
        if (size := size + path.stat().st_size) > MAX_BYTES_BESIDE_SCRIPT:
            files = list(script.parent.glob("*.py"))
            break
    return read_tree(script.parent, [script, *files]), script.name


def _users_modules() -> Tree:
    """The source of every module that has been imported from outside the installed packages."""
    standard = Path(sysconfig.get_path("stdlib"))
    tree: Tree = {}
    compiled = set()
    for name, module in list(sys.modules.items()):
        # Not getattr: a lazy module would load, and torch's make up whatever they are asked for.
        spec = getattr(module, "__dict__", {}).get("__spec__")
        if not (spec and spec.has_location and spec.name == name) or name == "__main__":
            continue
        top, file = name.partition(".")[0], Path(spec.origin)
        is_installed = file.is_relative_to(standard) or not INSTALL_FOLDERS.isdisjoint(file.parts)
        if top in PACKAGES or is_installed or not file.is_file():
            continue
        place = name.replace(".", "/")
        if file.suffix != ".py":
            compiled.add(top)
        elif spec.submodule_search_locations is None:
            tree[f"{place}.py"] = file.read_bytes()
        else:  # A package may import the rest of itself later.
            sources = (each for each in _files_under(file.parent) if each.suffix == ".py")
            inside = read_tree(file.parent, sources)
            tree |= {f"{place}/{path}": source for path, source in inside.items()}
    # A package with compiled parts is built for one machine, so each node needs its own.
    return {name: tree[name] for name in tree if name.partition("/")[0] not in compiled}


_installed: dict[str, tempfile.TemporaryDirectory[str]] = {}


def _install_modules(tree: Tree) -> None:
    """Puts the modules first on the import path, for as long as this process lives."""
    if tree and (name := _digest(tree)) not in _installed:
        _installed[name] = folder = temporary_folder()
        write_tree(Path(folder.name), tree)
        sys.path.insert(0, folder.name)
        importlib.invalidate_caches()
