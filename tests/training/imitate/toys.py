"""An env whose right answers and returns can be read from the observation."""

import gymnasium as gym
import numpy as np

from envs.sources import open_batch
from training.imitate.collecting import collect
from training.imitate.dataset import Dataset
from training.imitate.shards import Collection

ENV_ID = "Errands-v0"
NETWORK = {"trunk_channels": 16, "trunk_blocks": 0, "critic_hidden": 8, "threads": 1}
#: The columns of an observation, after the two one-hot cues.
LEFT, GAME = 5, 6


class Errands(gym.Env):
    """Each errand pays 1 for matching both cues. The value after the first cue is illegal."""

    observation_space = gym.spaces.Box(0, 1000, (7,), np.float32)
    action_space = gym.spaces.MultiDiscrete([3, 2])

    def __init__(self, longest=12):
        self.longest = longest

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left, self.game = self.np_random.integers(2, self.longest), self.np_random.random()
        return self.deal(), {}

    def deal(self):
        self.cues = self.np_random.integers([3, 2])
        cues = [*np.eye(3)[self.cues[0]], *np.eye(2)[self.cues[1]]]
        return np.array([*cues, self.left, self.game], np.float32)

    def action_masks(self):
        return np.arange(5) != (self.cues[0] + 1) % 3

    def step(self, action):
        reward, self.left = float(np.array_equal(action, self.cues)), self.left - 1
        return self.deal(), reward, bool(self.left == 0), False, {}


if ENV_ID not in gym.registry:
    gym.register(ENV_ID, Errands)


def teacher(observation, mask):
    return np.array([observation[:3].argmax(), observation[3:5].argmax()])


def demonstrate(folder, **settings):
    return collect(**{"to": folder, "env": ENV_ID, "agent": teacher, "verbose": 0, **settings})


def dataset(*folders, gamma=1.0, env=ENV_ID):
    with open_batch(env, 1) as batch:
        return Dataset([Collection(folder) for folder in folders], batch.spec, gamma, 0.2)


def rows_of(data, *parts, size=50, buffer=10**6, skip=0):
    """Observations, actions and returns side by side, in the order served."""
    pieces = np.concatenate(parts or (data.training, data.held_out))
    tables = [
        np.column_stack([each.observations["observation"], each.actions, each.returns])
        for each in data.batches(pieces, size, buffer, [0], skip)
    ]
    return np.concatenate(tables) if tables else np.zeros((0, 10))


def in_order(rows):
    return rows[np.lexsort(rows.T)]
