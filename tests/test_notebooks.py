"""The notebooks, and `learn` in one, through a real kernel."""

import json
import re
import sysconfig
from pathlib import Path

import pytest

pytest.importorskip("nbclient", reason="needs the notebooks extra")

import nbformat
from jupyter_client.manager import start_new_kernel

from notebooks.run import execute

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
SCALE = 0.01
PATIENCE_SECONDS = 240


@pytest.fixture(autouse=True)
def _kernels_find_this_checkout(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def kinds(notebook):
    """What each output is, apart from its figures. Slow work leaves an empty one, its bar."""
    return [
        output.get("name") or sorted(output["data"])
        for output in outputs(notebook)
        if output.get("data") != {"text/plain": ""}
    ]


@every_notebook
def test_it_runs_and_shows_what_the_stored_one_shows(path, tmp_path):
    if "submission" in path.read_text("utf-8") and sysconfig.get_platform() != "linux-x86_64":
        pytest.skip("a Kaggle submission is made on Linux x86-64")
    shown = kinds(execute(path, tmp_path, SCALE))
    assert shown == kinds(nbformat.read(path, 4))
    assert "stderr" not in shown and sum("image/png" in kind for kind in shown) >= 2


@every_notebook
def test_the_stored_one_is_small_and_has_no_machine_path_or_dead_link(path):
    notebook = nbformat.read(path, 4)
    assert path.stat().st_size < 400_000
    for output in outputs(notebook):
        output.get("data", {}).pop("image/png", None)
        assert not re.search(r"[\s'\">]/\w+/|[A-Z]:\\", json.dumps(output))
    prose = " ".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert all((path.parent / page).is_file() for page in re.findall(r"\]\(([^)#]+)", prose))


CELL = """
from tests.training.learner.toys import learner
run = learner("run", checkpoint_every="1h", eval_games=2).learn("1000M")
print(f"returned at {run.steps}")
"""


def test_an_interrupt_saves_the_run_and_the_cell_carries_on(tmp_path):
    kernel, client = start_new_kernel(PATIENCE_SECONDS, cwd=str(tmp_path))

    def run_until_interrupted():
        printed, redraws = [], []

        def watch(message):
            if message["msg_type"] == "stream":
                assert message["content"]["name"] == "stdout", message["content"]["text"]
                printed.append(message["content"]["text"])
            elif message["msg_type"] == "update_display_data":
                redraws.append(message["content"]["data"]["text/html"])
                if len(redraws) == 2:
                    kernel.interrupt_kernel()

        reply = client.execute_interactive(CELL, output_hook=watch, timeout=PATIENCE_SECONDS)
        assert reply["content"]["status"] == "ok" and redraws[-1].startswith("<progress")
        text = "".join(printed)
        assert "Run it again to carry on." in text and "%  0:" not in text
        return text, int(re.search(r"returned at (\d+)", text)[1])

    try:
        _, first = run_until_interrupted()
        assert (tmp_path / "run/checkpoints" / str(first)).is_dir()
        text, second = run_until_interrupted()
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    assert f"from its checkpoint at {first:,} steps" in text and second > first > 0
