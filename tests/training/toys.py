"""A small game and small networks, for the tests of PPO and of the export."""

import io
from dataclasses import replace

import numpy as np
import torch
from gymnasium import spaces
from torch import nn

from envs.batch import Batch
from envs.buffers import Buffers
from envs.masks import is_legal, split_mask
from envs.spec import OBSERVATION, Spec, pack_masks
from training.algorithms import PPO, with_policy_lag
from training.networks.base import SparseNetwork
from training.networks.build import build_network
from training.networks.settings import NetworkSettings
from training.ppo.device import resolve_device
from training.ppo.interface import never
from training.ppo.model import PackedPPO
from training.settings.schema import Settings

CUES = 4
SMALL = NetworkSettings(trunk_channels=16, critic_hidden=16)
SETTINGS = Settings(
    env="Cues",
    seed=1,
    steps_per_update=96,
    ppo_batch_size=48,
    ppo_epochs=1,
    policy_lr=3e-4,
    critic_lr=3e-4,
    gae_lambda=0.95,
)
BOX = spaces.Box(-5, 5, (6,), np.float32)
SPECS = {
    "discrete": Spec(BOX, spaces.Discrete(5)),
    "sparse": Spec(spaces.Box(0, 9, (12,), np.int16), spaces.Discrete(70)),
    "multi": Spec(BOX, spaces.MultiDiscrete([4, 3])),
    "dependent": Spec(BOX, spaces.MultiDiscrete([4, 3, 2]), depends_on={1: 0, 2: 1}),
    "dict": Spec(
        spaces.Dict(
            a=spaces.Box(-np.inf, np.inf, (5,), np.float64),
            board=spaces.Box(0, 1, (2, 4, 5), np.int8),
            count=spaces.Box(0, 900, (), np.uint16),
        ),
        spaces.Discrete(5),
    ),
    "image": Spec(spaces.Box(0, 255, (14, 12, 3), np.uint8), spaces.Discrete(5)),
}


class Cues(Batch):
    """Pays 1 when an action's first component is the place of the largest of the first features.

    A slot's positions follow from its seed and its age alone, whatever it plays.
    """

    def __init__(self, spec, slots, *, limit=7, most_elapsed=1, waits=False):
        self.spec = replace(spec, reward_terms=("hit",), stats=("age",))
        self.slots, self.buffers = slots, Buffers.allocate(self.spec, slots)
        self.limit, self.most_elapsed, self.may_wait = limit, most_elapsed, waits
        self.seeds, self.ages, self.lengths, self.cues = np.zeros((4, slots), np.int64)

    def reset(self, where=None, seeds=None, options=None):
        for slot in range(self.slots) if where is None else np.flatnonzero(where):
            if seeds is not None:
                self.seeds[slot], self.ages[slot] = seeds[slot], 0
            self.lengths[slot] = 0
            self._deal(slot)
            for name in ("terminated", "truncated", "game_over", "outcomes"):
                getattr(self.buffers, name)[slot] = 0
            self.buffers.acting[slot] = True

    def step(self, actions, where=None):
        out = self.buffers
        where = np.ones(self.slots, bool) if where is None else where
        acting = out.acting[:, 0] & where
        assert not out.ended[where].any()
        assert is_legal(self.spec, out.masks[acting, 0], actions[acting, 0]).all()
        for slot in np.flatnonzero(where):
            hit = acting[slot] and actions[slot, 0, 0] == self.cues[slot]
            out.rewards[slot] = out.reward_terms[slot] = hit
            rng = self._deal(slot)
            self.lengths[slot] += 1
            out.elapsed[slot] = rng.integers(1, self.most_elapsed + 1) * acting[slot]
            out.terminated[slot] = out.outcomes[slot] = rng.random() < 0.15
            out.truncated[slot] = self.lengths[slot] >= self.limit and not out.terminated[slot]
            out.game_over[slot] = out.truncated[slot]
            out.acting[slot] = not out.ended[slot] and not (self.may_wait and rng.random() < 0.4)
        out.stats[:, 0] = self.ages

    def _deal(self, slot):
        self.ages[slot] += 1
        rng = np.random.default_rng([self.seeds[slot], self.ages[slot]])
        self.cues[slot] = cue = rng.integers(CUES)
        for array in self.buffers.observations.values():
            array[slot] = rng.integers(0, 2, array.shape[1:])
        next(iter(self.buffers.observations.values()))[slot].flat[:CUES] = np.eye(CUES)[cue]
        self.buffers.masks[slot] = random_mask(self.spec, rng, cue)
        return rng

    def _arrays(self):
        own = {name: getattr(self, name) for name in ("seeds", "ages", "lengths", "cues")}
        return self.buffers.arrays() | own

    def get_state(self):
        file = io.BytesIO()
        np.savez(file, **self._arrays())
        return file.getvalue()

    def set_state(self, state):
        saved = np.load(io.BytesIO(state))
        for name, array in self._arrays().items():
            array[...] = saved[name]


def random_mask(spec, rng, first=0):
    """A packed mask that allows `first`, and at least one value in each row of each table."""
    bits = rng.random(spec.mask_bits) < min(0.6, 5 / spec.components[0])
    parts = split_mask(spec, bits)
    for part in parts:
        part[rng.integers(len(part))] = True
    parts[0][first] = True
    for component, start in spec.mask_tables.items():
        earlier, size = parts[spec.depends_on[component]], spec.components[component]
        table = bits[start : start + len(earlier) * size].reshape(-1, size)
        table[np.arange(len(table)), rng.integers(size, size=len(table))] = True
        table[~earlier] = False
        parts[component][:] = table.any(axis=0)
    return pack_masks(bits)


class TwoHeads(SparseNetwork):
    """Reads a prefix of the features, and splits the actions between two heads by range."""

    FEATURES, SPLIT = 8, 40

    def __init__(self, spec):
        super().__init__()
        self.bag = nn.EmbeddingBag(10, 16, mode="sum")
        self.trunk = nn.Linear(self.FEATURES, 16)
        self.low, self.high = nn.Embedding(self.SPLIT, 16), nn.Linear(17, 1)
        self.critic = nn.Linear(16, 1)
        nn.init.normal_(self.low.weight, std=0.05)

    def pack(self, observations):
        return {OBSERVATION: observations[OBSERVATION][:, : self.FEATURES]}

    def forward(self, observations, rows, actions):
        seen = observations[OBSERVATION]
        features = torch.tanh(self.trunk(seen.float()) + 0.02 * self.bag(seen.long()))
        low, high = (actions < self.SPLIT).nonzero()[:, 0], (actions >= self.SPLIT).nonzero()[:, 0]
        low_scores = (features.index_select(0, rows[low]) * self.low(actions[low])).sum(1)
        high_scores = self.high(torch.cat([features[rows[high]], actions[high, None] / 70], 1))
        scores = features.new_zeros(rows.shape[0]).float().index_add(0, low, low_scores.float())
        return scores.index_add(0, high, high_scores[:, 0].float()), self.critic(features)[:, 0]


def network_for(kind, seed=0):
    return build_network(
        SPECS[kind], SMALL, custom=TwoHeads if kind == "sparse" else None, seed=seed
    )


class Driven(PackedPPO):
    """A model with its algorithm, in place of a Trainer, which would open envs of its own."""

    def iterate(self, changed=None, callback=None, stop=never):
        """`changed` holds settings to use from now on."""
        algorithm = with_policy_lag(self.algorithm, self.lag)
        self.begin_iteration(replace(self.settings, **changed or {}))
        collected = algorithm.collect(self, callback, stop)
        return collected, algorithm.update(self, collected.experience, stop)

    def collect(self, changed=None):
        self.begin_iteration(replace(self.settings, **changed or {}))
        return self.algorithm.collect(self, None, never)

    def update(self, collected, stop=never):
        return self.algorithm.update(self, collected.experience, stop)


def drive(batches, network, algorithm=PPO, device="cpu", **settings):
    settings, device = replace(SETTINGS, **settings), resolve_device(device)
    model = Driven(batches, network, settings, device, threaded=len(batches) > 1)
    model.algorithm = algorithm
    algorithm.prepare(model)
    return model


def make_model(kind="discrete", groups=(8,), *, game=None, network=None, **rest):
    batches = [Cues(SPECS[kind], slots, **(game or {})) for slots in groups]
    return drive(batches, network or network_for(kind), **rest)


def weights(model):
    return torch.cat([each.detach().flatten().cpu() for each in model.network.parameters()])
