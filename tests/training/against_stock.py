"""CPU seconds to a return, on one core: our defaults beside stock SB3 with RL Zoo's settings.

python -m tests.training.against_stock [TRIAL ...]

The settings are those of rl-zoo3 2.9.2 for Pendulum-v1 and CartPoleNoVel-v1. Each trainer is
stopped at the first test in which greedy play reaches the target. The clock starts once the
libraries are imported, and stands still during the tests.
"""

import json
import sys
import time
from tempfile import TemporaryDirectory

import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from tests.training.remembering import Archer, Cue, blind_cartpole
from training import Learner
from training.export.shipping import export

SEEDS = (0, 1, 2)
TEST_EPISODES, FIRST_TEST_SEED, STEPS_BETWEEN_TESTS = 50, 1_000_000, 4096
ZOO_STEPS, EXPORT_EPISODES = 100_000, 1000
PENDULUM_TARGET, CARTPOLE_TARGET = -200, 450


def pendulum():
    return gym.make("Pendulum-v1")


def mean_return(make, act):
    """`act` takes the observations of all the test episodes, which start together."""
    envs = [make() for _ in range(TEST_EPISODES)]
    seen = np.stack([env.reset(seed=FIRST_TEST_SEED + at)[0] for at, env in enumerate(envs)])
    playing, total = set(range(TEST_EPISODES)), 0.0
    while playing:
        actions = act(seen)
        for at in sorted(playing):
            seen[at], reward, terminated, truncated, _ = envs[at].step(actions[at])
            total += float(reward)
            if terminated or truncated:
                playing.remove(at)
    return total / TEST_EPISODES


class Race:
    """One trainer's clock and tests."""

    def __init__(self, make, target):
        self._make, self._target, self._due = make, target, STEPS_BETWEEN_TESTS
        self._start = time.process_time()
        self.result = {"reached": False, "best": -np.inf}

    def is_won(self, steps, new_player):
        if steps >= self._due and not self.result["reached"]:
            paused, self._due = time.process_time(), steps + STEPS_BETWEEN_TESTS
            score = mean_return(self._make, new_player())
            self.result = {
                "reached": score >= self._target,
                "best": round(max(score, self.result["best"]), 1),
                "steps": steps,
                "cpu_seconds": round(paused - self._start, 2),
            }
            self._start += time.process_time() - paused
        return self.result["reached"]


class Tests(BaseCallback):
    def __init__(self, race):
        super().__init__()
        self._race = race

    def _on_rollout_start(self):
        self._race.is_won(self.model.num_timesteps, self._new_player)

    def _on_training_end(self):
        self._on_rollout_start()

    def _on_step(self):
        return not self._race.result["reached"]

    def _new_player(self):
        state, normalizer = None, self.model.get_vec_normalize_env()

        def act(seen):
            nonlocal state
            seen = normalizer.normalize_obs(seen) if normalizer else seen
            actions, state = self.model.predict(seen, state, deterministic=True)
            return actions

        return act


def stock_pendulum(seed):
    race = Race(pendulum, PENDULUM_TARGET)
    envs = make_vec_env(pendulum, 4, seed)
    zoo = {"n_steps": 1024, "gamma": 0.9, "learning_rate": 1e-3}
    model = PPO("MlpPolicy", envs, use_sde=True, sde_sample_freq=4, seed=seed, device="cpu", **zoo)
    model.learn(ZOO_STEPS, Tests(race))
    return race.result


def stock_memory(seed):
    race = Race(blind_cartpole, CARTPOLE_TARGET)
    model = RecurrentPPO(
        "MlpLstmPolicy",
        VecNormalize(make_vec_env(blind_cartpole, 8, seed), gamma=0.98),
        n_steps=32,
        batch_size=256,
        gae_lambda=0.8,
        gamma=0.98,
        n_epochs=20,
        learning_rate=lambda left: 1e-3 * left,
        clip_range=lambda left: 0.2 * left,
        policy_kwargs={
            "ortho_init": False,
            "activation_fn": torch.nn.ReLU,
            "lstm_hidden_size": 64,
            "enable_critic_lstm": True,
            "net_arch": {"pi": [64], "vf": [64]},
        },
        seed=seed,
        device="cpu",
    )
    model.learn(ZOO_STEPS, Tests(race))
    return race.result


def ours(make, target, seed, **settings):
    """With its checkpoints, its export and its own evaluations, and a callback's cost."""
    with TemporaryDirectory() as folder:
        race, quiet = Race(make, target), {"threads": 1, "verbose": 0, "save_dir": folder}
        Learner(make, seed=seed, extensions=Tests(race), **quiet | settings).learn(ZOO_STEPS)
    return race.result


def our_pendulum(seed):
    return ours(pendulum, PENDULUM_TARGET, seed)


def our_lstm(seed):
    return ours(blind_cartpole, CARTPOLE_TARGET, seed, memory="lstm")


def our_gru(seed):
    return ours(blind_cartpole, CARTPOLE_TARGET, seed, memory="gru")


def our_frames(seed):
    return ours(blind_cartpole, CARTPOLE_TARGET, seed, frame_stack=4)


def our_forgetful(seed):
    return ours(blind_cartpole, CARTPOLE_TARGET, seed)


def exported(make, steps, seed, **settings):
    """The mean return of a run's export, and whether that agrees with torch."""
    with TemporaryDirectory() as run, TemporaryDirectory() as to:
        start = time.process_time()
        Learner(make, seed=seed, save_dir=run, threads=1, verbose=0, **settings).learn(steps)
        seconds, check = time.process_time() - start, export(run, to, env=make)
        bot, env, total = Learner.load_policy(to, greedy=True), make(), 0.0
        for episode in range(EXPORT_EPISODES):
            (seen, info), is_over = env.reset(seed=FIRST_TEST_SEED + episode), False
            bot.reset()
            while not is_over:
                mask = info["action_mask"] if "action_mask" in info else env.action_masks()
                seen, reward, is_over, _, info = env.step(bot(seen, mask))
                total += reward
    return {
        "return": round(total / EXPORT_EPISODES, 3),
        "steps": steps,
        "cpu_seconds": round(seconds, 2),
        "agrees_with_torch": check["passed"],
    }


def our_cue(seed):
    return exported(Cue, 100_000, seed, memory="lstm")


def our_archer(seed):
    return exported(Archer, 30_000, seed)


TRIALS = {name: each for name, each in vars().items() if name.startswith(("stock_", "our_"))}

if __name__ == "__main__":
    torch.set_num_threads(1)
    # Each trainer imports more when it first runs.
    torch.optim.Adam([torch.zeros(1)])
    with TemporaryDirectory() as folder:
        Learner(Archer, save_dir=folder, threads=1, verbose=0).learn(1)
    for name in sys.argv[1:] or TRIALS:
        for seed in SEEDS:
            print(json.dumps({"trial": name, "seed": seed, **TRIALS[name](seed)}), flush=True)
