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


class CupInAnArgument(Bet):
    def reset(self, *, seed=None, options=None):
        result = super().reset(seed=seed)
        self.coin = lambda cup=int(self.np_random.integers(2)): cup  # noqa: B008
        return result


class CupInASpace(Bet):
    """Copies share their spaces."""

    def reset(self, *, seed=None, options=None):
        result = super().reset(seed=seed)
        self.cups = spaces.Discrete(1, start=int(self.np_random.integers(2)))
        return result

    def coin(self):
        return self.cups.start


class ForgottenCup(FairCup):
    """Its resampler misses the second cup."""

    def reset(self, *, seed=None, options=None):
        result = super().reset(seed=seed)
        self.second_cup = int(self.np_random.integers(2))
        return result

    def coin(self):
        return self.second_cup


class GlobalCup(FairCup):
    def resample_hidden(self, rng):
        self.cup = random.randrange(2)


class TwoDice(FairCup):
    """Only the sum of its dice matters, and that is shown."""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.red, self.blue = self.np_random.integers(2, size=2).tolist()
        return self.red + self.blue, {}

    def step(self, action):
        return 0, super().step(action)[1] * (self.red + self.blue), True, False, {}


class LateWager(gym.Env):
    """Action 5, six times, leads to a sure 0.9 or a toss for 1. Random play never gets there."""

    observation_space, action_space = spaces.Discrete(8), spaces.Discrete(6)

    def __init__(self, heads=0, source="own"):
        self.heads, self.source = heads, source

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 0
        return 0, {}

    def step(self, action):
        self.at += 1
        if self.at < 7:
            return self.at, 0.0, action != 5, False, {}
        rng = self.np_random if self.source == "own" else np.random
        return 7, float((rng.random() < 0.5) == self.heads) if action else 0.9, True, False, {}


class Slope(gym.Env):
    """Six moves on a slippery line. Each step at the right end pays 1, and at the left end 0.3."""

    CELLS, MOVES, SLIP = 6, 6, 0.25
    observation_space, action_space = spaces.Discrete(CELLS), spaces.Discrete(2)
    PAID = (0.3, 0, 0, 0, 0, 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.moves = seed % self.CELLS, 0
        return self.at, {}

    def step(self, action):
        is_right = bool(action) != (self.np_random.random() < self.SLIP)
        self.at, self.moves = (
            min(max(self.at + 2 * is_right - 1, 0), self.CELLS - 1),
            self.moves + 1,
        )
        return self.at, self.PAID[self.at], self.moves == self.MOVES, False, {}


class Ledge(ParallelEnv):
    """Three seats stand for 1,000 steps. The first can jump, for -1, and leave."""

    metadata = {"name": "ledge"}  # noqa: RUF012
    possible_agents = ("a", "b", "c")

    def __init__(self, steps=1000):
        self.steps = steps

    def observation_space(self, agent):
        return spaces.Box(0, 1000, (4,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def seen(self, agents):
        there = [agent in self.agents for agent in self.possible_agents]
        return dict.fromkeys(agents, np.float32([self.left, *there]))

    def reset(self, seed=None, options=None):
        self.agents, self.left = list(self.possible_agents), self.steps
        return self.seen(self.agents), {}

    def step(self, actions):
        self.left -= 1
        jumps = {agent: action == 0 and (agent == "a") for agent, action in actions.items()}
        self.agents = [agent for agent in jumps if not jumps[agent] and self.left]
        late = {agent: not (self.left or jumps[agent]) for agent in jumps}
        return self.seen(jumps), {n: -float(jumps[n]) for n in jumps}, jumps, late, {}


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
