"""A tiny env, and ways to read a run, which the Learner's tests and their processes share."""

import json
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from safetensors.numpy import load_file

from training import Learner

UPDATE = 64
SMALL = {
    "n_envs": 8,
    "steps_per_update": UPDATE,
    "ppo_batch_size": 32,
    "trunk_channels": 16,
    "trunk_blocks": 0,
    "critic_hidden": 8,
    "eval_games": 16,
    "threads": 1,
}


class Pointing(gym.Env):
    """The observation points at the action that pays. The one after it is illegal."""

    any_legal = True

    def __init__(self, choices=4, prize=1.0, on_step=None):
        self.observation_space = gym.spaces.Box(0, 1, (choices,), np.float32)
        self.action_space = gym.spaces.Discrete(choices)
        self.choices, self.prize, self.on_step = choices, float(prize), on_step

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.target = int(self.np_random.integers(self.choices))
        return np.eye(self.choices, dtype=np.float32)[self.target], {}

    def action_masks(self):
        return (np.arange(self.choices) != (self.target + 1) % self.choices) & self.any_legal

    def step(self, action):
        if self.on_step:
            self.on_step(self)
        won = action == self.target
        reward = self.prize if won else -self.prize
        return np.zeros(self.choices, np.float32), reward, True, False, {"is_success": won}


ENV_ID = "Pointing-v0"
if ENV_ID not in gym.registry:
    gym.register(ENV_ID, Pointing)


def learner(run, env=ENV_ID, **settings):
    return Learner(env, **{"save_dir": run, **SMALL, **settings})


def metrics(run):
    return [json.loads(line) for line in Path(run, "metrics.jsonl").read_text().splitlines()]


def kept(run):
    return sorted(int(each.name) for each in Path(run).glob("checkpoints/[0-9]*"))


def tensors(folder):
    """As bytes, so that equal means the same bits."""
    return {name: a.tobytes() for name, a in load_file(folder / "state.safetensors").items()}


def newest(run):
    return Path(run, "checkpoints", str(kept(run)[-1]))


def files(folder):
    found = (each for each in Path(folder).rglob("*") if each.is_file() and each.name != ".lock")
    return {str(each.relative_to(folder)): each.read_bytes() for each in found}


class Glance(torch.nn.Module):
    """Reads a few features of any flat observation, and is quick to trace."""

    def forward(self, observation):
        return observation[:, :32] / 100


def train(env, settings):
    Learner(env, **settings).learn()


def wait_for_lines(log, count, process):
    while process.is_alive() and not (log.exists() and log.read_bytes().count(b"\n") >= count):
        time.sleep(0.02)
