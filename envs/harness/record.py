"""The `Game` record of the games that speak JSON-Lines."""

import importlib.util
import random
import shutil
import sys
from functools import partial

from envs.game import Benchmark, Game
from envs.harness.batch import HarnessBatch
from envs.workloads import KeptPlayers
from harnesses.client import Client
from harnesses.launch import PACKAGE_ROOT, Command


def _play(client: Client, count: int, seed: int) -> int:
    rng, view = random.Random(seed), client.view()
    for _ in range(count):
        while view.over:
            view = client.reset(rng.getrandbits(31))
        view = client.act(view.legal.sample(rng))
    return count


def _benchmark() -> Benchmark:
    """Times the client alone, with each server that can run here."""
    workloads = {}

    def add(key: str, name: str, command: Command | None) -> None:
        start = partial(Client, command, cwd=PACKAGE_ROOT)
        workloads[key] = f"Client: {name}", KeptPlayers(start, _play)

    add("engine_steps_per_s", "random actions in our 4X", None)
    if importlib.util.find_spec("pyspiel"):
        command = [sys.executable, "-m", "harnesses.servers.open_spiel", "connect_four"]
        add("connect_four_steps_per_s", "OpenSpiel's Connect Four", command)
    if shutil.which("node"):
        add("example_steps_per_s", "the example server", "node harnesses/examples/tic_tac_toe.js")
    return Benchmark(workloads)


GAME = Game(
    "harness/Game-v0",
    "Any game that speaks JSON-Lines. With no command, our own 4X",
    HarnessBatch,
    score_title=lambda options: "return",
    code_options=("command", "cwd", "env_vars", "encoder"),
    imported_options=("encoder",),
    max_slots=16,
    benchmark=_benchmark,
)
