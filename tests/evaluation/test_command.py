"""What every command does when its reader leaves, or its user presses Ctrl+C at once."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX pipes and signals")
ROOT = Path(__file__).parents[2]
INTERRUPT_AN_IMPORT = """
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt)
runpy.run_module(sys.argv.pop(), run_name="__main__")
"""


def python(*arguments, **streams):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=ROOT, stderr=subprocess.PIPE, text=True, **streams)


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("command", [["envs"], ["evaluation.play", "--show"]])
def test_a_closed_pipe_ends_a_command_without_a_word(command, closed_pipe):
    done = python("-m", *command, stdout=closed_pipe)
    assert (done.returncode, done.stderr) == (141, "")


def test_a_closed_pipe_does_not_cost_the_output_file(closed_pipe, tmp_path):
    flags = ["--model-path=random", "--episodes=2", "--output=~/out.json"]
    home = os.environ | {"HOME": str(tmp_path)}
    python("-m", "evaluation.evaluate", *flags, stdout=closed_pipe, env=home)
    assert json.loads((tmp_path / "out.json").read_text())["episodes"] == 2


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_flag_with_no_value_gets_one_plain_line_in_any_code_page(encoding):
    done = python(
        "-m", "evaluation.play", "--watch", env=os.environ | {"PYTHONIOENCODING": encoding}
    )
    assert done.returncode == 2 and done.stderr.startswith("error: Missing value")
    assert "---" not in done.stderr and done.stderr.lower().count("help") == 1


@pytest.mark.parametrize(
    "line",
    [
        "training.maskable_ppo --save-dir",
        "training.maskable_ppo --config",
        "training.export pretrained --to",
        "evaluation.evaluate --output",
        "evaluation.conformance slay",
    ],
)
def test_the_home_of_an_unknown_user_is_bad_input(line):
    done = python("-m", *line.split(), "~no-such-user/a")
    assert done.returncode == 2 and "start with ~/" in done.stderr


@pytest.mark.parametrize(
    "command",
    [
        *(f"evaluation.{name}" for name in ("benchmark", "conformance", "evaluate", "play")),
        *(f"training.{name}" for name in ("export", "maskable_ppo")),
    ],
)
def test_ctrl_c_during_the_imports_prints_no_traceback(command):
    done = python("-c", INTERRUPT_AN_IMPORT, command)
    assert (done.returncode, done.stderr) == (-signal.SIGINT, "")
