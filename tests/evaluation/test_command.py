"""What every command shares: its flags, its errors, its exit codes and the `sparring` command."""

import errno
import importlib.util
import json
import os
import re
import signal
import subprocess
import sys
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pytest

from envs.errors import SparringError
from evaluation.display import Shown, show_and_save
from evaluation.values import ENV_OPTIONS
from harnesses import kinds
from harnesses.command import REQUIRED, flag, parse_flags, print_result, read_flags, run_command
from tests.install.commands import find_commands
from training.cli import COMMANDS

ROOT = Path(__file__).parents[2]
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX pipes and signals")
INTERRUPT_AN_IMPORT = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt(event, arguments):
    if event == "import" and arguments[0] == "gymnasium":
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt)
"""
MY_GAME = """
import gymnasium as gym
class Broken(gym.Wrapper):
    def step(self, action):
        {step}
        return super().step(action)
def build():
    return Broken(gym.make("CartPole-v1"))
"""


@dataclass(frozen=True)
class Flags:
    """Plays 100% of the games."""

    game: str = flag(REQUIRED, kinds.text("GAME"), "The game.", positional=True)
    files: tuple = flag((), kinds.repeated(kinds.path("FILE")), "Its files.", positional=True)
    dry_run: bool = flag(False, kinds.SWITCH, "Changes 0% of them.")
    games: int = flag(20_000, kinds.count(), "How many.", aliases=("episodes",), variable="GAMES")
    margin: float = flag(0.0, kinds.number(-1, 1), "The lead.")
    output: Path | None = flag(None, kinds.output_file(), "The report.")
    env_arg: Mapping = flag({}, ENV_OPTIONS, "An option.")


@pytest.fixture(autouse=True)
def usual_warnings(monkeypatch):
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)


def parse(line):
    return parse_flags(Flags, "demo", line.split())


def python(*arguments, **more):
    more = {"cwd": ROOT, "stdout": subprocess.PIPE} | more
    return subprocess.run([sys.executable, *arguments], stderr=subprocess.PIPE, text=True, **more)


def exit_code(main):
    with pytest.raises(SystemExit) as ending:
        run_command(main)
    return ending.value.code


@pytest.mark.parametrize(
    "line",
    [
        "slay a b --dry-run --games 1k --margin -0.5",
        "--dry_run slay --episodes=5 a --games=1e3 b --margin=-.5",
        "--margin -0.5 --games 1_000 --no-dry-run --dry-run -- slay a b",
    ],
)
def test_flags_and_positional_words_come_in_any_order(line):
    assert parse(line) == Flags("slay", (Path("a"), Path("b")), True, 1000, -0.5)


def test_no_word_after_two_dashes_is_a_flag():
    assert parse("slay --games 5 -- --dry_run").files == (Path("--dry_run"),)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "GAME is required"),
        ("slay --gamse 5", "Did you mean '--games'"),
        ("slay -x", "Unknown flag '-x'"),
        ("slay --games", "--games: expected one argument. See --help."),
        ("slay --episodes -1", "--episodes is -1. Make it at least 1"),
        ("slay --ascension 5", "Write --env-arg ascension=VALUE"),
        ("slay --env-arg ascension", "is not KEY=VALUE"),
        ("slay --output .", "Cannot write --output"),
        pytest.param("slay ~no-such-user/a", "start with ~/", marks=posix),
    ],
)
def test_a_bad_flag_is_named_in_one_line(line, message):
    with pytest.raises(SparringError, match=re.escape(message)) as error:
        parse(line)
    assert "\n" not in str(error.value)


def test_a_variable_stands_in_for_its_flag():
    def games(*words, **variables):
        return read_flags([Flags], "demo", None, ["slay", *words], variables)[0].get("games")

    assert (games(GAMES="7"), games("--games=8", GAMES="7"), games(GAMES=" ")) == (7, 8, None)
    with pytest.raises(SparringError, match="GAMES is 'x'"):
        games(GAMES="x")


def test_help_has_each_flag_with_its_default(capsys):
    assert exit_code(lambda: parse("--help")) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert shown.startswith("usage: python -m demo GAME [FILE ...] [FLAG ...] Plays 100% of the")
    assert "--games N How many. Default: 20_000. Also the variable GAMES." in shown


def test_only_the_result_reaches_stdout(capsys):
    assert exit_code(lambda: print("an env's chatter") or print_result({"wins": 1}) or 0) == 0
    assert capsys.readouterr() == ('{"wins": 1}\n', "an env's chatter\n")


def test_an_error_about_a_secret_does_not_repeat_it(capsys):
    assert exit_code(lambda: parse("slay --env-arg env_vars:{A:hunter2}")) == 2
    assert exit_code(lambda: parse('slay --games env_vars={A="hunter2"}')) == 2
    assert "hunter2" not in capsys.readouterr().err


@pytest.mark.parametrize("bug", [lambda: int("x"), lambda: Path("no/level.txt").read_text()])
def test_a_bug_outside_our_code_keeps_its_traceback(bug):
    with pytest.raises((ValueError, FileNotFoundError)):
        run_command(bug)


def test_a_path_that_we_cannot_write_and_a_full_disk_get_one_line(tmp_path, capsys):
    def fill():
        raise OSError(errno.ENOSPC, "No space left on device")

    assert exit_code(lambda: show_and_save(Shown(), tmp_path)) == 2
    assert str(tmp_path.name) in capsys.readouterr().err.splitlines()[-1]
    assert exit_code(fill) == 2
    assert capsys.readouterr().err == f"error: [Errno {errno.ENOSPC}] No space left on device\n"


@posix
def test_a_closed_pipe_ends_a_command_quietly_and_does_not_cost_its_file(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    flags = ["--model-path=random", "--episodes=2", "--output=~/out.json"]
    home = os.environ | {"HOME": str(tmp_path)}
    done = python("-m", "evaluation.evaluate", *flags, stdout=writer, env=home)
    os.close(writer)
    assert done.returncode == 141 and "Error" not in done.stderr
    assert json.loads((tmp_path / "out.json").read_text())["episodes"] == 2


@posix
@pytest.mark.parametrize("command", ["evaluation.benchmark", "training.maskable_ppo"])
def test_ctrl_c_during_the_imports_prints_no_traceback(command, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(INTERRUPT_AN_IMPORT)
    done = python("-m", command, "--help", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert (done.returncode, done.stderr) == (-signal.SIGINT, "")


def sparring(folder, line):
    """As the installed command runs: with no current folder on its path."""
    script = folder / "bin" / "sparring.py"
    script.parent.mkdir(exist_ok=True)
    script.write_text("from training.cli import main\nif __name__ == '__main__':\n    main()\n")
    return python(script, *line.split(), cwd=folder)


def test_the_sparring_command_has_every_command():
    modules = {module for module, _ in COMMANDS.values()}
    assert modules >= set(find_commands(ROOT)) and all(map(importlib.util.find_spec, modules))


def test_the_sparring_command_names_itself_and_the_nearest_command(tmp_path):
    (tmp_path / "envs.py").write_text("raise RuntimeError('the envs of the user')")
    assert sparring(tmp_path, "envs --help").stdout.startswith("usage: sparring envs [ID")
    done = sparring(tmp_path, "evalute")
    assert done.returncode == 2 and "Did you mean 'evaluate'?" in done.stderr


def test_the_sparring_command_and_its_workers_find_the_users_game(tmp_path):
    (tmp_path / "my_game.py").write_text(MY_GAME.format(step="pass"))
    line = "evaluate --env my_game:build --model-path random --episodes 2 --workers 1"
    assert json.loads(sparring(tmp_path, line).stdout)["episodes"] == 2


def test_a_bug_in_the_users_env_comes_with_its_line(tmp_path):
    (tmp_path / "my_game.py").write_text(MY_GAME.format(step="int('x')"))
    done = sparring(tmp_path, "evaluate --env my_game:build --model-path random --episodes 1")
    assert done.returncode == 1 and 'my_game.py", line 5' in done.stderr
