"""Small envs in which a search that saw too much would show it."""

import random
import threading

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils import EzPickle
from pettingzoo import AECEnv, ParallelEnv

from tests.envs.toys import Nim


class Bet(gym.Env):
    """Three rounds: call a coin for 1 or -1, or take a sure 0.25. Only a cheat does better."""

    observation_space, action_space, SURE = spaces.Discrete(4), spaces.Discrete(3), 2

    def __init__(self, source="own"):
        self.source = source

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.round, self.first_seed, own = 0, seed, random.Random(seed)
        self.coins = spaces.Discrete(2, seed=seed)
        self.toss = lambda: own.randrange(2)
        return 0, {}

    def coin(self):
        return {
            "own": lambda: self.np_random.integers(2),
            "closure": self.toss,
            "space": self.coins.sample,
            "global": lambda: np.random.randint(2),
            "seed": lambda: random.Random(self.first_seed * 4 + self.round).randrange(2),
            "system": lambda: random.SystemRandom().randrange(2),
        }[self.source]()

    def step(self, action):
        coin = self.coin()
        self.round += 1
        paid = 0.25 if action == self.SURE else 1.0 if action == coin else -1.0
        return self.round, paid, self.round == 3, False, {}


class LockedBet(Bet):
    """It cannot be pickled, so it must be replayed."""

    def __init__(self, source="own"):
        super().__init__(source)
        self.lock = threading.Lock()


class TossedBefore(Bet):
    """The coin lies under a cup from the start."""

    def reset(self, *, seed=None, options=None):
        result = super().reset(seed=seed)
        self.cup = int(self.np_random.integers(2))
        return result

    def coin(self):
        return self.cup


class CupOnTheClass(Bet):
    def reset(self, *, seed=None, options=None):
        result = super().reset(seed=seed)
        CupOnTheClass.cup = int(self.np_random.integers(2))
        return result

    def coin(self):
        return self.cup


class FairCup(TossedBefore):
    def step(self, action):
        seen, paid, *_ = super().step(action)
        return seen, paid, True, False, {}

    def resample_hidden(self, rng):
        self.cup = int(rng.integers(2))


class LateCup(gym.Env):
    """Only a walk of 30 right steps reaches the toss, which random play never does."""

    observation_space, action_space = spaces.Discrete(32), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = self.cup = 0
        return 0, {}

    def step(self, action):
        if self.at == 30:
            return 31, float(action == self.cup), True, False, {}
        self.at += 1
        if self.at == 30:
            self.cup = int(self.np_random.integers(2))
        return self.at, float(action), not action, False, {}


class Drift(gym.Env):
    """A start that never repeats. With `blind`, the goal is left out of the observation."""

    observation_space, action_space = spaces.Box(-9, 9, (2,)), spaces.Discrete(2)

    def __init__(self, blind=False):
        self.blind = blind

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.goal = self.np_random.uniform(-1, 1, 2)
        return np.array([self.at, 0 if self.blind else self.goal], np.float32), {}

    def step(self, action):
        return np.zeros(2, np.float32), float(action == (self.goal > self.at)), True, False, {}


class FreshNim(Nim, EzPickle):
    def __init__(self, sticks=7):
        Nim.__init__(self, sticks)
        EzPickle.__init__(self, sticks)


class ForgetfulNim(Nim):
    """Its pickle is a game that has just begun."""

    def __getstate__(self):
        return vars(self) | {"sticks": self.start}


class HiddenCoin(AECEnv):
    """No chance, but the second seat must guess the first one's choice."""

    metadata = {"name": "hidden_coin"}  # noqa: RUF012
    possible_agents = ("hider", "guesser")

    def observation_space(self, agent):
        return spaces.Discrete(2)

    action_space = observation_space

    def observe(self, agent):
        return 0

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.coin = list(self.possible_agents), "hider", None
        self.rewards, self.infos = dict.fromkeys(self.agents, 0), {}
        self.terminations = self.truncations = dict.fromkeys(self.agents, False)

    def step(self, action):
        if self.coin is None:
            self.coin, self.agent_selection = action, "guesser"
            return
        won = 1 if action == self.coin else -1
        self.rewards = {"hider": -won, "guesser": won}
        self.terminations = dict.fromkeys(self.agents, True)


class Cards(ParallelEnv):
    """Each seat sees its own card, and is paid 1 for naming the other's, or 0.75 for passing."""

    metadata = {"name": "cards"}  # noqa: RUF012
    possible_agents = ("north", "south")

    def observation_space(self, agent):
        return spaces.Discrete(2)

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents, rng = list(self.possible_agents), np.random.default_rng(seed)
        self.cards = {agent: int(rng.integers(2)) for agent in self.agents}
        return dict(self.cards), {}

    def resample_hidden(self, agent, rng):
        self.cards |= {other: int(rng.integers(2)) for other in self.agents if other != agent}
        return dict(self.cards), {}

    def step(self, actions):
        theirs = dict(zip(self.agents, reversed(self.cards.values()), strict=True))
        paid = {n: 0.75 if actions[n] == 2 else float(actions[n] == theirs[n]) for n in theirs}
        self.agents = []
        return dict(self.cards), paid, dict.fromkeys(paid, True), dict.fromkeys(paid, False), {}
