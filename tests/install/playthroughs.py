"""Prints a digest of each engine's play under each built-in agent, to compare two builds by.

A compiler that orders two random draws otherwise, or fuses a product and a sum, changes a line.
Given a folder, it plays the compiled module in there, whichever is installed.
"""

import hashlib
import importlib.machinery
import importlib.util
import sys

import numpy as np

from envs.extras import MissingExtra
from envs.registry import GAMES, make_batch

SLOTS, STEPS = 8, 400
#: Agents that search take a thousand times as long over a move.
SEARCHERS, SEARCHED_STEPS = ("search", "mcts"), 10


def digest(batch, agent):
    seen = hashlib.sha256()
    batch.reset(seeds=np.arange(batch.slots, dtype=np.uint64))
    for _ in range(SEARCHED_STEPS if agent in SEARCHERS else STEPS):
        batch.step(batch.agent_actions(agent))
        for array in batch.buffers.arrays().values():
            seen.update(array)
        batch.reset(batch.buffers.ended)
    return seen.hexdigest()[:16]


def load_module_from(folder):
    spec = importlib.machinery.PathFinder.find_spec("_sparring_native", [folder])
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def main():
    if len(sys.argv) > 1:
        load_module_from(sys.argv[1])
    # An env with `max_slots` is another process's game, and none of our engines.
    for env_id in (env_id for env_id, entry in GAMES.items() if not entry.max_slots):
        try:
            batch = make_batch(env_id, SLOTS)
        except MissingExtra:
            continue
        with batch:
            for agent in batch.agents:
                print(env_id, agent, digest(batch, agent))


if __name__ == "__main__":
    main()
