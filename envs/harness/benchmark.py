"""What `evaluation.benchmark` times of the client alone, with each server that can run here."""

from __future__ import annotations

import importlib.util
import random
import shutil
import sys
from functools import partial

from envs.workloads import KeptPlayers
from harnesses import Client
from harnesses.launch import PACKAGE_ROOT, Command


def _play(client: Client, count: int, seed: int) -> int:
    rng, view = random.Random(seed), client.view()
    for _ in range(count):
        while view.over:
            view = client.reset(rng.getrandbits(31))
        view = client.act(view.legal.sample(rng))
    return count


def random_play(command: Command | None) -> KeptPlayers[Client]:
    return KeptPlayers(partial(Client, command, cwd=PACKAGE_ROOT), _play)


#: By key in the result: what it is, and a function (count, seed) -> how many were done.
WORKLOADS = {"engine_steps_per_s": ("Client: random actions in our 4X", random_play(None))}
if importlib.util.find_spec("pyspiel"):
    WORKLOADS["connect_four_steps_per_s"] = (
        "Client: OpenSpiel's Connect Four",
        random_play([sys.executable, "-m", "harnesses.servers.open_spiel", "connect_four"]),
    )
if shutil.which("node"):
    WORKLOADS["example_steps_per_s"] = (
        "Client: the example server",
        random_play(["node", "harnesses/examples/tic_tac_toe.js"]),
    )
