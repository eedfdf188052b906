"""Envs whose actions are not all discrete, or whose seats have different spaces."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

MIXED = spaces.Dict(
    aim=spaces.Box(1.0, 3.0, (2,)),
    gun=spaces.Discrete(3, start=1),
    keys=spaces.MultiBinary(2),
)


class Echo(gym.Env):
    """Keeps the actions that it gets, which must be in its space. It lasts `length` steps."""

    observation_space = spaces.Box(0, 100, (1,))

    def __init__(self, space=MIXED, mask=None, length=5):
        self.action_space, self.mask, self.length, self.got = space, mask, length, []

    def _info(self):
        return {} if self.mask is None else {"action_mask": self.mask}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return np.zeros(1, np.float32), self._info()

    def step(self, action):
        assert self.action_space.contains(action), action
        self.got.append(action)
        self.time += 1
        reward = float(spaces.flatten(self.action_space, action).sum())
        return np.float32([self.time]), reward, self.time == self.length, False, self._info()


class Signal(ParallelEnv):
    """The speaker sees a goal and says a word. The listener hears it, and names the goal.

    With `continuous`, the listener's answer is a number from 1 to 4, and it is right within 0.5.
    """

    metadata = {"name": "signal"}  # noqa: RUF012
    possible_agents = ("speaker", "listener")
    render_mode = None

    def __init__(self, continuous=False):
        self.spaces = {
            "speaker": (spaces.Discrete(3), spaces.Discrete(4)),
            "listener": (
                spaces.Box(0, 1, (4,)),
                spaces.Box(1, 4, ()) if continuous else spaces.Discrete(3, start=1),
            ),
        }
        self.rng = np.random.default_rng()

    def observation_space(self, agent):
        return self.spaces[agent][0]

    def action_space(self, agent):
        return self.spaces[agent][1]

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self.agents, self.goal, self.word = [*self.possible_agents], self.rng.integers(3), None
        return self._sights(), {agent: {} for agent in self.agents}

    def _sights(self):
        return {"speaker": self.goal, "listener": np.float32(np.arange(4) == self.word)}

    def step(self, actions):
        for agent, action in actions.items():
            assert self.action_space(agent).contains(np.asarray(action)), (agent, action)
        is_over, self.word = self.word is not None, actions["speaker"]
        reward = float(is_over and abs(actions["listener"] - 1 - self.goal) < 0.5)
        names, self.agents = self.agents, [] if is_over else self.agents
        infos = {name: {"is_success": bool(reward)} if is_over else {} for name in names}
        by_name = (dict.fromkeys(names, each) for each in (reward, is_over, False))
        return self._sights(), *by_name, infos
