"""Envs that need memory or continuous actions, for the tests and for `against_stock`."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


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


class Relay(ParallelEnv):
    """Two seats play `Cue` side by side, each with a cue of its own."""

    metadata = {"name": "relay"}  # noqa: RUF012
    possible_agents = ("north", "south")
    render_mode = None

    def __init__(self):
        self.cues = {name: Cue(2) for name in self.possible_agents}

    def observation_space(self, agent):
        return spaces.Dict(observation=Cue.observation_space, action_mask=spaces.MultiBinary(5))

    def action_space(self, agent):
        return Cue.action_space

    def reset(self, seed=None, options=None):
        self.agents = [*self.possible_agents]
        seeds = [None, None] if seed is None else [2 * seed, 2 * seed + 1]
        pairs = zip(self.cues.items(), seeds, strict=True)
        return self._shown({name: cue.reset(seed=own) for (name, cue), own in pairs})

    def step(self, actions):
        results = self._shown({name: cue.step(actions[name]) for name, cue in self.cues.items()})
        self.agents = [] if results[2]["north"] else self.agents
        return results

    def _shown(self, results):
        parts = zip(*results.values(), strict=True)
        seen, *rest = (dict(zip(results, part, strict=True)) for part in parts)
        masks = {name: np.int8(cue.action_masks()) for name, cue in self.cues.items()}
        return {
            name: {"observation": seen[name], "action_mask": masks[name]} for name in seen
        }, *rest
