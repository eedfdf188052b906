"""Positions of a real battle, for the tests of Clash Royale's networks."""

import numpy as np

from envs.spec import OBSERVATION


def positions(batch):
    """The observations and masks of 48 or more decisions between two `heuristic`."""
    seen, masks = [], []
    batch.reset(seeds=np.array([1]))
    while len(seen) < 48:
        for _ in range(3):
            batch.step(batch.agent_actions("heuristic"))
        seen += list(batch.buffers.observations[OBSERVATION][batch.buffers.acting])
        masks += list(batch.buffers.masks[batch.buffers.acting])
    return np.stack(seen), np.stack(masks)
