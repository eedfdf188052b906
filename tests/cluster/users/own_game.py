"""A user's env, which the tests copy to the head and to no other node."""

import os
import time

import gymnasium as gym
import numpy as np
from own_rules import CHOICES, ROUNDS


class Pointing(gym.Env):
    """The observation points at the action that pays. Most of the points win the game."""

    observation_space = gym.spaces.Box(0, 1, (CHOICES,), np.float32)
    action_space = gym.spaces.Discrete(CHOICES)

    def __init__(self, wait=0.0, prize=1.0, crashes=False, has_bug=False):
        self.wait, self.prize, self.crashes = wait, float(prize), crashes
        self.has_bug = has_bug

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.round = self.points = 0
        return self._point(), {}

    def step(self, action):
        if self.crashes:
            os._exit(1)
        time.sleep(self.wait)
        if self.has_bug:
            raise ValueError("a slip of the user's")
        is_hit = action == self.target
        self.round, self.points = self.round + 1, self.points + is_hit
        info = {"is_success": 2 * self.points > ROUNDS}
        return self._point(), self.prize * is_hit, self.round == ROUNDS, False, info

    def _point(self):
        self.target = int(self.np_random.integers(CHOICES))
        return np.eye(CHOICES, dtype=np.float32)[self.target]


gym.register("OwnPointing-v0", "own_game:Pointing")
