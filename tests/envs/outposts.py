"""A toy with the shape of RoyaleGym's env, which itself needs Python 3.12."""

import threading

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

CARDS, ROWS, COLUMNS = 2, 4, 3
TILES = ROWS * COLUMNS
#: Waiting, each card on each tile, and a button that does nothing.
ACTIONS = 1 + CARDS * TILES + 1
TICKS = 9


class Outposts(ParallelEnv):
    """Every second tick a seat may play a card. The one that is named, on the lit tile, scores.

    The last tick pays nothing, so only `info` tells who won. It cannot be pickled.
    """

    metadata = {"name": "outposts_v0"}  # noqa: RUF012
    possible_agents = ("blue", "red")

    def __init__(self):
        self.engine = threading.Lock()
        self.played = []

    def observation_space(self, agent):
        return spaces.Dict(
            action_mask=spaces.Box(0, 1, (ACTIONS,), np.int8),
            mask_planes=spaces.Box(0, 1, (CARDS, ROWS, COLUMNS), np.int8),
            spatial=spaces.Box(0, 64, (1, ROWS, COLUMNS), np.float32),
            vector=spaces.Box(0, 1, (CARDS,), np.float32),
        )

    def action_space(self, agent):
        return spaces.Discrete(ACTIONS)

    def reset(self, seed=None, options=None):
        if seed is not None or not hasattr(self, "rng"):
            self.rng = np.random.default_rng(seed)
        self.agents, self.tick = list(self.possible_agents), 0
        self.scores = dict.fromkeys(self.agents, 0)
        return self._deal(), {agent: {} for agent in self.agents}

    def step(self, actions):
        self.played.append(actions)
        rewards = {agent: float(actions[agent] == self.wanted[agent]) for agent in self.agents}
        self.scores = {agent: self.scores[agent] + rewards[agent] for agent in self.agents}
        self.tick += 1
        observations, over = self._deal(), self.tick == TICKS
        lead = int(np.sign(self.scores["blue"] - self.scores["red"]))
        infos = {"blue": {}, "red": {}}
        if over:
            self.agents, infos = [], {"blue": {"outcome": lead}, "red": {"outcome": -lead}}
        flags = dict.fromkeys(rewards, over), dict.fromkeys(rewards, False)
        return observations, rewards, *flags, infos

    def _deal(self):
        self.wanted = {agent: 1 + self.rng.integers(CARDS * TILES) for agent in self.agents}
        return {agent: self._observe(self.wanted[agent]) for agent in self.agents}

    def _observe(self, wanted):
        card, tile = divmod(wanted - 1, TILES)
        mask = np.full(ACTIONS, self.tick % 2, np.int8)
        mask[0] = 1
        return {
            "action_mask": mask,
            "mask_planes": mask[1:-1].reshape(CARDS, ROWS, COLUMNS),
            "spatial": np.eye(TILES, dtype=np.float32)[tile].reshape(1, ROWS, COLUMNS),
            "vector": np.eye(CARDS, dtype=np.float32)[card],
        }


def scoring_action(observation):
    return 1 + int(observation["vector"].argmax()) * TILES + int(observation["spatial"].argmax())
