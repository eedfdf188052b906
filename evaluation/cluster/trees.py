"""Files in memory, to be carried between machines."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

#: Contents by path, from the top of a folder, with forward slashes.
Tree = dict[str, bytes]


def files_under(folder: Path) -> Iterator[Path]:
    """Without what is hidden, such as locks and unfinished writes, or Python's caches."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_dir():
            yield from files_under(path)
        elif path.is_file():
            yield path


def read_tree(folder: Path, files: Iterable[Path] | None = None) -> Tree:
    chosen = files_under(folder) if files is None else files
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in chosen}


def write_tree(folder: Path, tree: Tree) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, contents in tree.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)
