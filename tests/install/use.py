"""Uses an installed Sparring as a new user would, from an empty folder, and stops at any fault.

It runs on any system, with no test tools. `--extras` also follows each missing extra's advice.
"""

import ctypes
import importlib.util
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path

from commands import PACKAGES, find_commands

SOURCE = Path(__file__).resolve().parents[2]
TINY = "--total-steps 2048 --steps-per-update 1024 --num-envs 32 --eval-games 2 --threads 1"
#: By extra: a package that it brings, and a command that needs it.
EXTRAS = {
    "openspiel": ("pyspiel", "harnesses.servers.open_spiel"),
    "plot": ("matplotlib", "evaluation.tournament random heuristic --plot ratings.png"),
    "ray": ("ray", "evaluation.evaluate --model-path random --cluster local"),
    "royale": ("royalesim", "evaluation.evaluate --model-path random --env royale/Battle-v0"),
    "tank": ("websockets", "evaluation.tank_server"),
    "wandb": ("wandb", "training.maskable_ppo --log-to-wandb --save-dir logged"),
}


def run(line, *more, code=0):
    words = [sys.executable, "-m", *line.split(), *more]
    done = subprocess.run(words, input="", capture_output=True, text=True, errors="replace")
    assert done.returncode == code, f"{line} exited with {done.returncode}:\n{done.stderr}"
    assert "Traceback" not in done.stderr, done.stderr
    return done


def result(line, *more):
    return json.loads(run(line, *more).stdout)


def installed_root():
    root = Path(importlib.util.find_spec("envs").origin).parents[1]
    assert root != SOURCE, "This is the checkout, and not an installed copy."
    return root


def has_its_files_and_no_others():
    root = installed_root()
    files = {path.as_posix() for path in metadata.files("sparring-rl") if path.suffix != ".pyc"}
    ours = {name for name in files if name.split("/")[0] in PACKAGES}
    sources = (path for package in PACKAGES for path in (SOURCE / package).rglob("*"))
    wanted = {
        path.relative_to(SOURCE).as_posix()
        for path in sources
        if path.is_file() and path.suffix != ".pyc"
    }
    assert ours == wanted, ours ^ wanted
    beside = ("_sparring_", "libsparring_", "sparring_rl", "../")
    assert not (junk := [name for name in files - ours if not name.startswith(beside)]), junk
    for bindings in (SOURCE / "native").glob("*/bindings"):
        if (game := bindings.parent.name) != "core":
            assert any((root / "_sparring_native-stubs").glob(f"{game}*")), f"{game} has no stubs"


def c_libraries_export_their_functions():
    from envs.library import load_library

    assert ctypes.cast(load_library("slay").sparring_slay_open, ctypes.c_void_p)
    assert ctypes.cast(load_library("orbit").orbit_open, ctypes.c_void_p)


def every_command_has_help():
    commands = find_commands(installed_root())
    assert commands == find_commands(SOURCE)
    for command in commands:
        assert "usage:" in run(command, "--help").stdout, command
    program = Path(sysconfig.get_path("scripts"), "sparring")
    assert "slay/Combat-v2" in subprocess.check_output([program, "envs"], text=True)


def trains_resumes_and_exports():
    first = result(f"training.maskable_ppo --save-dir run --test-games 0 {TINY}")
    again = result("training.maskable_ppo --save-dir run --total-steps 4096")
    assert first["finished"] and again["steps"] > first["steps"]
    run("training.export run --to exported --check-states 100")
    assert result("evaluation.evaluate --model-path exported --episodes 2")["episodes"] == 2


def pretrained_policies_win():
    royale = ["royale/Battle-v0"] if importlib.util.find_spec("royalesim") else []
    for env_id in ("orbit/Duel-v0", "tank/Duel-v0", "civ/Duel-v0", *royale):
        played = result(f"evaluation.evaluate --env {env_id} --opponent random --episodes 2")
        assert played["wins"], env_id
    for env_id in ("slay/Combat-v2", "slay/Run-v4"):
        flags = f"--env {env_id} --model-path pretrained --episodes 8 --env-arg ascension=0"
        assert result(f"evaluation.evaluate {flags}")["wins"], env_id


def a_harness_server_passes_the_smoke_test():
    server = f'"{sys.executable}" -m harnesses.servers.civ'
    assert result("harnesses.smoke --command", server)["passed"]


def a_game_becomes_a_page():
    run("evaluation.play --env tank/Duel-v0 --model-path walls --seed 1 --output game.html")
    assert "<canvas" in Path("game.html").read_text(encoding="utf-8")


def a_missing_extra_gives_its_command():
    for extra, (package, line) in EXTRAS.items():
        if importlib.util.find_spec(package):
            continue
        error = run(line, code=2).stderr
        assert f"the {extra} extra" in error and "pip install" in error, error
        if "--extras" in sys.argv:
            shell = ["powershell", "-Command"] if sys.platform == "win32" else ["sh", "-c"]
            subprocess.run([*shell, f"{error.partition('Run: ')[2].strip()} --quiet"], check=True)
            importlib.invalidate_caches()
            assert importlib.util.find_spec(package), f"{error} did not bring {package}"


CHECKS = (
    has_its_files_and_no_others,
    c_libraries_export_their_functions,
    every_command_has_help,
    trains_resumes_and_exports,
    a_harness_server_passes_the_smoke_test,
    a_game_becomes_a_page,
    a_missing_extra_gives_its_command,
    pretrained_policies_win,
)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="new user ") as folder:
        os.chdir(folder)
        try:
            for check in CHECKS:
                check()
                print("ok:", check.__name__.replace("_", " "), flush=True)
        finally:
            os.chdir(SOURCE)  # Windows cannot delete the current folder.
