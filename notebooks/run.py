"""Runs notebooks in a real kernel, and saves them with their outputs.

python notebooks/run.py notebooks/*.ipynb
"""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

#: The tag of the cell that sets `SCALE`, as Papermill names it.
PARAMETERS = "parameters"


def execute(path: Path, folder: Path, scale: float | None = None) -> nbformat.NotebookNode:
    """In `folder`, where it leaves its runs. With `scale`, that takes the place of its own."""
    notebook = nbformat.read(path, as_version=4)
    if scale is not None:
        (cell,) = (cell for cell in notebook.cells if PARAMETERS in cell.metadata.get("tags", ()))
        cell.source = f"SCALE = {scale}"
    client = NotebookClient(notebook, timeout=None, record_timing=False, coalesce_streams=True)
    return client.execute(cwd=str(folder))


def refresh(path: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        notebook = execute(path, folder)
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        for texts in (output, output.get("data", {})):
            for key in texts.keys() & {"text", "text/plain", "text/html"}:
                texts[key] = texts[key].replace(f"{folder}{os.sep}", "")
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for argument in sys.argv[1:] or sys.exit(__doc__):
        refresh(Path(argument))
