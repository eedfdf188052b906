"""The servers that the tests run, and a look at which processes are left."""

import importlib.util
import json
import shutil
import sys
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
NIM = [sys.executable, "-S", str(Path(__file__).with_name("nim.py"))]
EXAMPLE = ["node", str(ROOT / "harnesses" / "examples" / "tic_tac_toe.js")]
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")
needs_open_spiel = pytest.mark.skipif(
    not importlib.util.find_spec("pyspiel"), reason="the openspiel extra is not installed"
)


def nim(**variables):
    """Keywords for a Client, and options for the env."""
    shown = {
        name.upper(): json.dumps(value) if isinstance(value, dict) else str(value)
        for name, value in variables.items()
    }
    return {"command": NIM, "env_vars": shown}


def nim_batch(**variables):
    return nim(**variables) | {"command": [*NIM[:-1], NIM[-1].replace("nim.py", "nim_batch.py")]}


def open_spiel(game, *flags):
    return {
        "command": [sys.executable, "-m", "harnesses.servers.open_spiel", game, *flags],
        "cwd": ROOT,
    }


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def assert_gone(pids):
    assert pids
    deadline = time.monotonic() + 60
    while left := [pid for pid in pids if is_running(pid)]:
        assert time.monotonic() < deadline, f"still running: {left}"
        time.sleep(0.01)


class NimEncoder:
    def __init__(self):
        from gymnasium import spaces

        self.observation_space, self.action_space = spaces.Box(0, 12, (1,)), spaces.Discrete(3)

    def observe(self, view):
        return [view["sticks"]]

    def index(self, view, action):
        return action["take"] - 1
