import json
import re
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.errors import SparringError
from evaluation.live.slay.agents import ROLES
from harnesses.slay.config import with_values, write_config
from harnesses.slay.mirror import Need
from harnesses.slay.server.game import MENU


def java_value(text, key):
    """The last value of a key, as java.util.Properties.load is specified to read it."""
    value = re.findall(rf"^{key}=[ \t]*(.*)$", text, re.MULTILINE)[-1]
    units = re.sub(r"\\u(....)|\\(.)", lambda found: found[2] or chr(int(found[1], 16)), value)
    return units.encode("utf-16", "surrogatepass").decode("utf-16")


@given(st.text())
def test_any_value_reads_back_as_it_was(value):
    text = with_values("verbose=true", {"command": value})
    assert text.isascii() and len(text.splitlines()) == 2
    assert java_value(text, "command") == value


def test_a_windows_path_is_escaped_as_java_would():
    written = with_values("", {"command": "C:\\Users\\Zo\xeb\\python.exe"})
    assert written == "command=C\\:\\\\Users\\\\Zo\\u00EB\\\\python.exe\n"


def test_other_lines_stay_and_every_backup_is_kept(tmp_path):
    path = tmp_path / "config.properties"
    before = b"#caf\xe9 \\\r\ncommand = old \\\r\n  more\r\ncommander=x\r\n"
    before += b"runAtGameStart:false\r\nverbose=true"
    path.write_bytes(before)
    backups = [write_config(path, [word])["backup"] for word in ("one", "two", "two")]
    assert (
        path.read_bytes()
        == b"#caf\xe9 \\\r\ncommander=x\r\nverbose=true\ncommand=two\nrunAtGameStart=true\n"
    )
    assert backups == [f"{path}.bak", f"{path}.bak1", None]
    assert (tmp_path / "config.properties.bak").read_bytes() == before


def test_no_file_beside_the_config_is_lost(tmp_path):
    theirs = [tmp_path / name for name in ("config.new", "config.bak", "sparring_bot.sh", "config")]
    for path in theirs:
        path.write_text(path.name)
    write_config(tmp_path / "config", ["/my python"])
    assert {path.read_text() for path in tmp_path.iterdir()} > {path.name for path in theirs}


def test_a_space_that_cannot_be_worked_round_is_refused(tmp_path):
    with pytest.raises(SparringError, match="space"):
        write_config(tmp_path / "my mods/config.properties", ["/my python"])
    assert not list(tmp_path.iterdir())


def set_up(*flags):
    words = [sys.executable, "-m", "evaluation.live.slay", *map(str, flags)]
    return subprocess.run(words, capture_output=True, text=True)


def start_as_the_mod_does(config, folder):
    words = java_value(config.read_text("latin-1"), "command").split()
    return subprocess.run(words, cwd=folder, input=json.dumps(MENU), capture_output=True, text=True)


def test_the_written_command_starts_the_bot_whatever_its_paths_hold(tmp_path):
    assets, config = tmp_path / "Zo\xeb's $(touch x) `policies`", tmp_path / "config.properties"
    shutil.copytree(ROLES[Need.MACRO].pretrained, assets)
    assert set_up("--write-config", config, "--policy-assets", assets, "--seed=A1").returncode == 0
    assert start_as_the_mod_does(config, tmp_path).stdout == "ready\nstart IRONCLAD 0 A1\n"
    assert not (tmp_path / "x").exists()


def test_the_mod_can_be_pointed_at_python_37(tmp_path, python37):
    config = tmp_path / "config.properties"
    flags = ("--python", python37, "--character", "the WATCHER", "--macro=heuristic")
    assert set_up("--write-config", config, *flags).returncode == 0
    assert start_as_the_mod_does(config, tmp_path).stdout == "ready\nstart WATCHER 0\n"


def test_a_python_that_lacks_a_package_is_given_the_command_that_installs_it(tmp_path):
    (python := tmp_path / "bare").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    python.chmod(0o755)
    done = set_up("--write-config", tmp_path / "config", "--python", python)
    assert done.returncode == 2 and "-m pip install numpy onnxruntime" in done.stderr
    assert not (tmp_path / "config").exists()


def test_nothing_is_written_for_a_python_that_cannot_run_the_bot(tmp_path):
    done = set_up("--write-config", tmp_path / "config", "--macro=heuristic", "--python=false")
    assert done.returncode == 2 and done.stderr.startswith("error:")
    assert not list(tmp_path.iterdir())
