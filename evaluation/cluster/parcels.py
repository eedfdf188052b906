"""A value with all that it needs on another machine: the user's modules, and the files it names."""

from __future__ import annotations

import contextlib
import io
import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import gymnasium as gym

from envs.agents.bots import Bot
from envs.agents.export_files import load_best
from envs.agents.exported import ExportedPolicy
from envs.agents.mix import read_mix
from envs.agents.names import agent_file, split_name
from envs.agents.places import locate, standing_in
from envs.errors import SparringError, one_line
from envs.registry import is_native
from evaluation.cluster.sources import install_modules, project_version, users_modules
from evaluation.cluster.trees import Tree, files_under, read_tree, write_tree

#: A local cluster's processes are given an empty home, and this holds the user's own.
HOME_VARIABLE, HOMES = "SPARRING_USER_HOME", ("HOME", "USERPROFILE")
#: An agent's script travels with all of its folder, unless that is larger than this.
MAX_BYTES_BESIDE_SCRIPT = 100 << 20


@dataclass(frozen=True)
class Copy:
    tree: Tree
    #: The file in it that the path stands for, or nothing for the whole folder.
    entry: str = ""


@dataclass(frozen=True)
class Archive:
    #: Of the Sparring that packed it.
    version: str
    #: Not the value itself, which may need `modules` in order to be read.
    pickled: bytes
    modules: Tree
    #: By path, as the user wrote it.
    copies: Mapping[str, Copy]


def pack(value: Any, whole: Iterable[str | os.PathLike[str]] = ()) -> Archive:
    """Takes along the agents and Gymnasium ids that `value` names, and what exists of `whole`."""
    copies = {}
    for written in (os.fspath(each) for each in whole):
        if (path := locate(written)).exists():
            copies[written] = Copy(read_tree(path)) if path.is_dir() else _copy_file(path)
    names = set(_names_in(value))
    for written in names - copies.keys():
        if copy := _copy_agent(written):
            copies[written] = copy
    registered = {
        name: gym.registry[name] for name in names & gym.registry.keys() if not is_native(name)
    }
    pickled = io.BytesIO()
    try:
        _Pickler(pickled).dump((value, registered))
    except (pickle.PicklingError, TypeError, AttributeError, ValueError) as error:
        raise SparringError(
            f"The env, an agent or the network cannot be sent to the cluster ({one_line(error)}). "
            "Name an agent by its path, and let a function open what it needs when it is called."
        ) from error
    return Archive(project_version(), pickled.getvalue(), users_modules(), copies)


@contextlib.contextmanager
def unpacked(parcel: Archive) -> Iterator[Any]:
    """The value, while `envs.agents.places.locate` finds the files that came with it."""
    check_version(parcel.version, project_version())
    if home := os.environ.pop(HOME_VARIABLE, None):
        os.environ.update(dict.fromkeys(HOMES, home))
    install_modules(parcel.modules)
    with tempfile.TemporaryDirectory(prefix="sparring-parcel-") as scratch:
        places = {}
        for number, (written, copy) in enumerate(parcel.copies.items()):
            write_tree(Path(scratch, str(number)), copy.tree)
            places[written] = Path(scratch, str(number), copy.entry)
        with standing_in(places):
            try:
                value, registered = pickle.loads(parcel.pickled)
            except ImportError as error:
                raise SparringError(
                    f"What it was sent needs a package that it lacks ({one_line(error)}). "
                    "Install that there."
                ) from error
            gym.registry.update(registered)
            yield value


def check_version(drivers: str, nodes: str) -> None:
    if drivers != nodes:
        raise SparringError(
            f"It has another version of Sparring: its digest is {nodes}, and this command's is "
            f"{drivers}. Install the same commit on every node, which builds its engine again."
        )


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Bot) and value.remake:
            return value.remake, ()
        return super().reducer_override(value)


def _names_in(value: Any) -> Iterator[str]:
    """Any text that could name an env or an agent: in a mix, say, or as an agent's option."""
    if isinstance(value, str | os.PathLike):
        yield (text := os.fspath(value))
        with contextlib.suppress(SparringError):
            for member, _ in read_mix(text):
                yield member
                yield from map(str, split_name(member)[1].values())
        return
    inside: Iterable[Any] = ()
    if isinstance(value, Mapping):
        inside = value.values()
    elif isinstance(value, list | tuple):
        inside = value
    elif isinstance(value, partial):
        inside = (value.func, value.args, value.keywords)
    elif isinstance(value, Bot):
        inside = (value.remake,)
    elif is_dataclass(value) and not isinstance(value, type):
        inside = (getattr(value, each.name) for each in fields(value))
    for each in inside:
        yield from _names_in(each)


def _copy_agent(written: str) -> Copy | None:
    """Of a run, only the export that plays."""
    if not (written and os.path.exists(path := locate(written))):  # noqa: PTH110 - never raises
        return None
    if path.is_file() and path.suffix.lower() == ".zip":
        return _copy_file(path)
    if policy := load_best(path, ExportedPolicy.load):
        return Copy(dict(policy.files))
    if file := agent_file(written):
        return _copy_script(file) if file.suffix == ".py" else _copy_file(file)
    return None


def _copy_file(path: Path) -> Copy:
    return Copy({path.name: path.read_bytes()}, path.name)


def _copy_script(script: Path) -> Copy:
    files, size = [], 0
    for path in files_under(script.parent):
        files.append(path)
        if (size := size + path.stat().st_size) > MAX_BYTES_BESIDE_SCRIPT:
            files = list(script.parent.glob("*.py"))
            break
    return Copy(read_tree(script.parent, [script, *files]), script.name)
