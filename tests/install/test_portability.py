"""What Windows and macOS need, as far as Linux can show it. `make portability` has the C++."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import pytest

from tests.conftest import ROOT
from training.runs import atomic

#: Runs first in every Python that a test starts, workers and servers included.
ELSEWHERE = """
import os, select, signal, warnings
for module, names in (
    (os, "fork memfd_create sched_getaffinity sched_setaffinity posix_fadvise pipe2"),
    (select, "poll epoll"),
    (signal, "SIGHUP pthread_kill"),
):
    for name in names.split():
        vars(module).pop(name, None)
ours = r"(envs|evaluation|harnesses|training)[.]|__main__"
warnings.filterwarnings("error", category=EncodingWarning, module=ours)
"""
NOT_UTF_8 = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
TINY = "--total-steps=64 --steps-per-update=32 --num-envs=2 --eval-games=2 --test-games=0"
DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
#: Windows allows 260 characters by default, and the clone's own path is among them.
MAX_PATH_LENGTH = 140
GCC_ONLY = re.compile(
    r"__(builtin|attribute|int128|restrict|typeof|asm)|\[\[gnu::|\bM_PI\b|\bssize_t\b"
    r"|#pragma GCC|#include <(unistd|pthread|\w+intrin|sys/\w+|bits/\w+)\.h>"
)
#: From a test of the platform or the compiler to its `#endif`, with no other inside it.
GUARDED = re.compile(r"^#if(?:(?!^#if).)*?^#endif", re.MULTILINE | re.DOTALL)


@pytest.fixture
def elsewhere(tmp_path):
    """Runs a command with Linux's own calls taken away, and with no UTF-8 unless it asks for it."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text(ELSEWHERE)
    paths = os.pathsep.join([str(tmp_path / "site"), str(ROOT)])
    variables = os.environ | NOT_UTF_8 | {"PYTHONPATH": paths, "PYTHONWARNDEFAULTENCODING": "1"}

    def run(*words):
        command = [sys.executable, "-m", *words]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True)
        assert done.returncode == 0, done.stderr.decode(errors="replace")[-3000:]
        return done.stdout.decode()

    return run


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, every test shows it")
def test_training_with_workers_needs_nothing_of_linux(elsewhere, tmp_path):
    words = ["--env=CartPole-v1", "--workers=1", "--threads=1", "--save-dir=run", *TINY.split()]
    assert json.loads(elsewhere("training.maskable_ppo", *words))["finished"]
    assert (tmp_path / "run" / "model.zip").is_file()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, every test shows it")
def test_a_harness_and_a_replays_page_need_nothing_of_linux(elsewhere, tmp_path):
    words = ["--env=harness/Game-v0", "--model-path=random", "--output=game.html"]
    elsewhere("evaluation.play", *words, "--env-arg", "env_vars={CP_MAX_TURNS=2}")
    assert "<canvas" in (tmp_path / "game.html").read_text(encoding="utf-8")


def test_a_command_prints_what_the_consoles_code_page_lacks():
    script = "from harnesses.command import *; run_command(lambda: print_out('\\u4e2d'))"
    variables = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=variables)
    assert printed.strip() == rb"\u4e2d"


def test_a_save_waits_for_a_reader_to_let_go(tmp_path, monkeypatch):
    replace, refusals = Path.replace, [PermissionError(13, "Access is denied")] * 3

    def as_on_windows(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(atomic, "PATIENCE_SECONDS", 600)
    monkeypatch.setattr(Path, "replace", as_on_windows)
    atomic.write_json(tmp_path / "settings.json", [1])
    assert not refusals and json.loads((tmp_path / "settings.json").read_bytes()) == [1]


def test_every_file_can_be_checked_out_on_windows_and_macos(tracked):
    for name in tracked:
        assert len(name) <= MAX_PATH_LENGTH and not (ROOT / name).is_symlink(), name
        assert not re.search(r'[<>:"|?*\\]|[. ](/|$)', name), name
        assert not any(map(DEVICES.fullmatch, PureWindowsPath(name).parts)), name
    assert len({name.lower() for name in tracked}) == len(tracked)


def unguarded(text):
    while (shorter := GUARDED.sub("", text)) != text:
        text = shorter
    return text


def test_cpp_uses_no_extension_of_gcc_or_linux_without_a_fallback():
    sources = sorted((ROOT / "native").rglob("*.[ch]*"))
    texts = {path: unguarded(path.read_text(encoding="utf-8")) for path in sources}
    assert sources
    assert not {name: found[0] for name in texts if (found := GCC_ONLY.search(texts[name]))}
