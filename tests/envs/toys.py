"""Small envs whose right answers can be worked out by hand."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from envs.agents.bots import RandomBot
from envs.agents.protocol import choose_actions
from envs.agents.streams import Streams
from envs.batch import Batch
from envs.buffers import Buffers
from envs.checks import checked_actions, chosen_slots
from envs.spec import Spec, pack_masks


class Corridor(gym.Env):
    """Walk 0, 1 or 2 cells towards cell 6, and be paid the distance.

    Cells 2 and 3 allow only a walk of 1. The env reuses its observation array.
    """

    observation_space = spaces.Box(0, 9, (2,), np.float32)

    def __init__(self, masks="method", on_step=None):
        self.action_space = spaces.Discrete(3)
        self.masks, self.on_step = masks, on_step
        self.seen = np.zeros(2, np.float32)
        if masks == "method":
            self.action_masks = self.mask
        if masks == "observation":
            mask = spaces.MultiBinary(3)
            self.observation_space = spaces.Dict(
                observation=self.observation_space, action_mask=mask
            )

    def mask(self):
        return np.array([0, 1, 0] if self.cell in (2, 3) else [1, 1, self.cell < 5], np.int8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.first_seed = (options or {}).get("cell", 0), seed
        return self.look()

    def step(self, action):
        self.cell += action
        observation, info = self.look()
        result = [observation, float(action), self.cell >= 6, False, info]
        if self.on_step:
            self.on_step(self, result)
        return tuple(result)

    def look(self):
        self.seen[:] = self.cell, self.np_random.random()
        if self.masks == "observation":
            return {"observation": self.seen, "action_mask": self.mask()}, {}
        return self.seen, {"action_mask": self.mask()} if self.masks == "info" else {}


class Nim(AECEnv):
    """Take one or two sticks. Whoever takes the last wins, so leave a multiple of three."""

    metadata = {"name": "nim"}  # noqa: RUF012
    possible_agents = ("first", "second")

    def __init__(self, sticks=7):
        self.start = sticks

    def observation_space(self, agent):
        mask = spaces.Box(0, 1, (2,), np.int8)
        return spaces.Dict(observation=spaces.Discrete(self.start + 1), action_mask=mask)

    def action_space(self, agent):
        return spaces.Discrete(2, start=1)

    def observe(self, agent):
        mask = np.array([self.sticks >= 1, self.sticks >= 2], np.int8)
        return {"observation": self.sticks, "action_mask": mask}

    def reset(self, seed=None, options=None):
        self.sticks, self.agents = self.start, list(self.possible_agents)
        self.agent_selection = "first"
        self.rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        self.sticks -= action
        (other,) = set(self.agents) - {self.agent_selection}
        if self.sticks == 0:
            self.rewards = {self.agent_selection: 1, other: -1}
            self.terminations = dict.fromkeys(self.agents, True)
        self.agent_selection = other


def perfect_nim(observation, mask):
    return observation["observation"] % 3 or 1


class Pennies(ParallelEnv):
    """Three rounds. `even` is paid 1 when the coins match, and `odd` when they do not."""

    metadata = {"name": "pennies"}  # noqa: RUF012
    possible_agents = ("even", "odd")

    def observation_space(self, agent):
        return spaces.Box(0, 3, (2,), np.int8)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.round, self.agents = 0, list(self.possible_agents)
        return self.look(), {agent: {} for agent in self.agents}

    def step(self, actions):
        self.round += 1
        match = actions["even"] == actions["odd"]
        rewards = {"even": float(match), "odd": float(not match)}
        over = self.round == 3
        self.agents = [] if over else self.agents
        return self.look(), rewards, dict.fromkeys(rewards, over), dict.fromkeys(rewards, False), {}

    def look(self):
        return {"even": np.array([self.round, 0]), "odd": np.array([self.round, 1])}


class Tower(Batch):
    """A game of three floors, each an episode of two moves. Each seed has its own safe doors.

    Of doors 0 to 3, door 3 is locked. A floor is cleared if its last door was `(seed + floor) % 3`,
    or, below `height` 10, door 0. Every move pays 1.
    """

    agents = ("oracle",)
    spec = Spec(
        spaces.Box(0, 3, (3,), np.int16),
        spaces.Discrete(4),
        reward_terms=("moves",),
        stats=("floor", "guard"),
        labels={"guard": ("Rat", "Orc", "Imp")},
        score="floor",
        max_decisions=5,
    )

    def __init__(self, slots, *, threads=1, skip_forced=False, height=10):
        """
        Args:
            height: How hard the tower is.
        """
        self.slots, self.height = slots, height
        self.buffers = Buffers.allocate(self.spec, slots)
        self.seeds = np.zeros(slots, np.uint64)
        self.floor, self.moves = np.zeros(slots, int), np.zeros(slots, int)
        self.started = np.zeros(slots, bool)

    def safe(self):
        return ((self.seeds % np.uint64(3)).astype(int) + self.floor) % 3

    def reset(self, where=None, seeds=None, options=None):
        where, out = chosen_slots(self, where), self.buffers
        if seeds is None:
            self.seeds[where & out.game_over] += np.uint64(1000)
            self.floor[where & out.game_over] = 0
        else:
            self.seeds[where], self.floor[where] = seeds[where], (options or {}).get("floor", 0)
        self.moves[where], self.started[where] = 0, True
        for array in (out.terminated, out.game_over, out.outcomes, out.rewards, out.reward_terms):
            array[where] = 0
        self.show(where)

    def step(self, actions, where=None):
        where, out = chosen_slots(self, where), self.buffers
        doors = checked_actions(self, actions, where, self.started)[:, 0, 0]
        self.moves[where] += 1
        ended = where & (self.moves == 2)
        won = ended & ((doors == self.safe()) | ((doors == 0) & (self.height < 10)))
        self.floor[won] += 1
        out.rewards[where], out.reward_terms[where], out.elapsed[where] = 1, 1, 1
        out.terminated[ended], out.outcomes[ended, 0] = True, np.where(won, 1, -1)[ended]
        out.game_over[ended] = (~won | (self.floor == 3))[ended]
        self.show(where)

    def show(self, where):
        out = self.buffers
        seen = np.stack([self.floor, self.moves, self.safe()], axis=1)
        out.observations["observation"][where, 0] = seen[where]
        out.masks[where] = pack_masks(np.array([True, True, True, False]))
        out.acting[where, 0] = ~out.terminated[where]
        out.stats[where] = np.stack([self.floor, self.floor.clip(0, 2)], axis=1)[where]

    def agent_actions(self, name, where=None):
        return self.safe().astype(np.uint16).reshape(-1, 1, 1)

    def render(self, slot):
        return f"floor {self.floor[slot]}"

    def get_state(self):
        return np.stack([self.seeds.astype(int), self.floor, self.moves]).tobytes()

    def set_state(self, state):
        self.seeds[:], self.floor[:], self.moves[:] = np.frombuffer(state, int).reshape(3, -1)
        self.started[:] = True
        self.show(self.started)


class SlowTower(Tower):
    """Each move's result comes one call late."""

    may_wait = True

    def step(self, actions, where=None):
        where, out = chosen_slots(self, where), self.buffers
        sent = where & out.acting[:, 0]
        self.doors = np.where(sent, np.ravel(actions), getattr(self, "doors", 0))
        super().step(self.doors, where & ~sent)
        out.acting[sent], out.rewards[sent], out.elapsed[sent] = False, 0, 0
        out.reward_terms[sent] = 0


def seeds_from(first, count):
    return np.arange(first, first + count, dtype=np.uint64)


def everywhere(batch, action):
    return np.full((batch.slots, batch.spec.seats, len(batch.spec.components)), action)


def random_play(batch, steps, seed=0):
    """Yields the buffers after every step and reset of random legal play."""
    streams = Streams(batch.slots, batch.spec.seats, purpose=9)
    batch.reset(seeds=seeds_from(seed, batch.slots))
    yield batch.buffers
    for _ in range(steps):
        batch.step(choose_actions(RandomBot(), batch, batch.buffers.acting, streams))
        yield batch.buffers
        if batch.buffers.ended.any():
            batch.reset(batch.buffers.ended)
            yield batch.buffers


def assert_same_play(first, second, steps):
    for ours, theirs in zip(random_play(first, steps), random_play(second, steps), strict=True):
        expected = theirs.arrays()
        for name, array in ours.arrays().items():
            assert np.array_equal(array, expected[name]), name
