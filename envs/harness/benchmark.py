"""What `evaluation.benchmark` times of the client alone, with each server that can run here."""

from __future__ import annotations

import importlib.util
import random
import shutil
import sys

from harnesses import Client
from harnesses.launch import PACKAGE_ROOT, Command


class RandomPlay:
    """A workload. Its harnesses outlive a call, so that starting one is not timed."""

    def __init__(self, command: Command | None) -> None:
        self._command = command
        self._idle: list[Client] = []

    def __call__(self, count: int, seed: int) -> int:
        try:
            client = self._idle.pop()
        except IndexError:
            client = Client(self._command, cwd=PACKAGE_ROOT)
        rng, view = random.Random(seed), client.view()
        for _ in range(count):
            while view.over:
                view = client.reset(rng.getrandbits(31))
            view = client.act(view.legal.sample(rng))
        self._idle.append(client)
        return count


#: By key in the result: what it is, and a function (count, seed) -> how many were done.
WORKLOADS = {"engine_steps_per_s": ("Client: random actions in our 4X", RandomPlay(None))}
if importlib.util.find_spec("pyspiel"):
    WORKLOADS["connect_four_steps_per_s"] = (
        "Client: OpenSpiel's Connect Four",
        RandomPlay([sys.executable, "-m", "harnesses.servers.open_spiel", "connect_four"]),
    )
if shutil.which("node"):
    WORKLOADS["example_steps_per_s"] = (
        "Client: the example server",
        RandomPlay(["node", "harnesses/examples/tic_tac_toe.js"]),
    )
