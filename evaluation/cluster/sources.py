"""Which code a node must have, and which it is sent."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import site
import sys
import sysconfig
import tempfile
from functools import cache
from pathlib import Path

from envs.agents.export_files import EXPORT_FILES
from evaluation.cluster.trees import Tree, files_under, write_tree

PACKAGES = ("envs", "evaluation", "harnesses", "training")
#: The compiled engine, and the digest of its sources that the build leaves beside it.
ENGINE, ENGINE_DIGEST = "_sparring_native", "_sparring_native.digest"
DIGEST_LENGTH = 8


@cache
def project_version() -> str:
    """A digest of Sparring's Python, its pretrained policies and the engine as it was built."""
    root = Path(__file__).parents[2]
    tree = {}
    for path in (each for package in PACKAGES for each in files_under(root / package)):
        if path.suffix == ".py" or path.name in EXPORT_FILES:
            tree[path.relative_to(root).as_posix()] = path.read_bytes().replace(b"\r\n", b"\n")
    engine = importlib.util.find_spec(ENGINE)
    if engine and (built := Path(str(engine.origin)).with_name(ENGINE_DIGEST)).exists():
        tree[ENGINE_DIGEST] = built.read_bytes()
    return digest(tree)


def digest(tree: Tree) -> str:
    total = hashlib.sha256()
    for name in sorted(tree):
        total.update(f"{name} {len(tree[name])} ".encode() + tree[name])
    return total.hexdigest()[:DIGEST_LENGTH]


def users_modules() -> Tree:
    """The source of every module that has been imported from outside the installed packages."""
    installed = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    installed += [*site.getsitepackages(), site.getusersitepackages()]
    prefixes = tuple(os.path.join(folder, "") for folder in installed)  # noqa: PTH118
    tree: Tree = {}
    compiled = set()
    for name, module in list(sys.modules.items()):
        # Not getattr: a lazy module would load, and torch's make up whatever they are asked for.
        spec = getattr(module, "__dict__", {}).get("__spec__")
        if not (spec and spec.has_location and spec.name == name) or name == "__main__":
            continue
        top, file = name.partition(".")[0], Path(spec.origin)
        if top in PACKAGES or spec.origin.startswith(prefixes) or not file.is_file():
            continue
        place = name.replace(".", "/")
        if file.suffix != ".py":
            compiled.add(top)
        elif spec.submodule_search_locations is None:
            tree[f"{place}.py"] = file.read_bytes()
        else:  # A package may import the rest of itself later.
            inside = (each for each in files_under(file.parent) if each.suffix == ".py")
            tree |= {
                f"{place}/{each.relative_to(file.parent).as_posix()}": each.read_bytes()
                for each in inside
            }
    # A package with compiled parts is built for one machine, so each node needs its own.
    return {name: tree[name] for name in tree if name.partition("/")[0] not in compiled}


_installed: dict[str, tempfile.TemporaryDirectory[str]] = {}


def install_modules(tree: Tree) -> None:
    """Makes them importable, before any that the node has, for as long as this process lives."""
    if tree and (name := digest(tree)) not in _installed:
        _installed[name] = folder = tempfile.TemporaryDirectory(prefix="sparring-modules-")
        write_tree(Path(folder.name), tree)
        sys.path.insert(0, folder.name)
        importlib.invalidate_caches()
