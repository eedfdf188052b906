"""Start-up is quick because of what it leaves unloaded. docs/benchmarks.md has the times."""

import os
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.install.commands import find_commands

#: Each takes from a tenth of a second to several, or is an extra that a user may not have.
SLOW = {
    *("IPython", "kaggle_environments", "matplotlib", "onnx", "onnxruntime", "pyspiel", "ray"),
    *("robocode_tank_royale", "royalegym", "royalesim", "sb3_contrib", "scipy", "selenium"),
    *("stable_baselines3", "tensorboard", "torch", "wandb", "websockets"),
}


def imports_of(*arguments):
    """What Python prints, and the modules that it loads, in order."""
    # Windows gives this encoding to output that goes to a file.
    variables = os.environ | {"PYTHONIOENCODING": "cp1252"}
    words = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(words, cwd=ROOT, env=variables, capture_output=True, encoding="cp1252")
    assert done.returncode == 0, done.stderr[-1000:]
    return done.stdout, [line.rpartition("|")[2].strip() for line in done.stderr.splitlines()]


def test_the_commands_are_found_and_the_workers_are_not():
    found = set(find_commands(ROOT))
    assert {"envs", "training.maskable_ppo", "evaluation.live.slay", "harnesses.smoke"} <= found
    assert not {"envs.adapters.worker", "training.rounds.passes", "harnesses.family"} & found


@pytest.mark.parametrize("command", find_commands(ROOT))
def test_help_loads_nothing_slow(command):
    printed, modules = imports_of("-m", command, "--help")
    assert f"usage: python -m {command}" in printed
    assert not SLOW & {name.partition(".")[0] for name in modules}


def test_importing_envs_adds_only_the_registry_to_gymnasium():
    _, modules = imports_of("-c", "import gymnasium, envs")
    added = modules[modules.index("gymnasium") + 1 :]
    beyond_python = {name for name in added if name.split(".")[0] not in sys.stdlib_module_names}
    assert beyond_python == {
        "envs",
        "envs.errors",
        "envs.registry",
        "harnesses",
        "harnesses.errors",
    }
