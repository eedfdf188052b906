"""Envs that need memory or continuous actions, for the tests and for `against_stock`."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


def blind_cartpole():
    """CartPole with zeros for its two velocities, as RL Zoo hides them."""
    env, shown = gym.make("CartPole-v1"), np.array([1, 0, 1, 0], np.float32)
    return gym.wrappers.TransformObservation(env, lambda seen: seen * shown, env.observation_space)


class Cue(gym.Env):
    """Shows one of four doors, and `delay` steps later opens that one and two others.

    Until then the only legal action is to wait, so the cue comes with a forced move.
    """

    observation_space, action_space = spaces.Box(0, 1, (5,)), spaces.Discrete(5)

    def __init__(self, delay=30):
        self.delay = delay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, (self.door, self.shut) = 0, self.np_random.permutation(4)[:2].tolist()
        return np.float32(np.arange(5) == self.door), {}

    def action_masks(self):
        is_door = np.arange(5) < 4
        return is_door & (np.arange(5) != self.shut) if self.time == self.delay else ~is_door

    def step(self, action):
        assert self.action_masks()[action]
        is_over, self.time = self.time == self.delay, self.time + 1
        seen = np.float32((np.arange(5) == 4) & (self.time == self.delay))
        won = bool(action == self.door)
        return seen, float(won), is_over, False, {"is_success": won} if is_over else {}


class Archer(gym.Env):
    """Shows a distance and what each of three bows pays. One bow is broken, and so is masked.

    A shot pays its bow's prize times how near its power, from 10 to 20, is to 10 plus the distance.
    Perfect play earns about 2/3, the greater of two even draws.
    """

    observation_space = spaces.Box(0, np.float32([10, 1, 1, 1]))
    action_space = spaces.Dict(bow=spaces.Discrete(3), power=spaces.Box(10, 20, (1,)))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = np.float32(self.np_random.random(4) * [10, 1, 1, 1])
        self.working = np.int8(np.arange(3) != self.np_random.integers(3))
        return self.seen, {"action_mask": {"bow": self.working, "power": None}}

    def step(self, action):
        assert self.action_space.contains(action) and self.working[action["bow"]]
        nearness = max(1 - abs(action["power"][0] - 10 - self.seen[0]) / 5, 0)
        return self.seen, float(self.seen[1 + action["bow"]] * nearness), True, False, {}
