"""Trains one league run on one machine, and the same again as it moves to a cluster and back."""

import json
import sys

from stable_baselines3.common.callbacks import BaseCallback

from training import Learner

ENV, UPDATE = "connect_four/Duel-v0", 256
SETTINGS = {"n_envs": 16, "steps_per_update": UPDATE, "ppo_epochs": 1, "threads": 1}
SETTINGS |= {"trunk_channels": 8, "trunk_blocks": 0, "architecture": "mlp", "eval_games": 8}


class Listening(BaseCallback):
    def __init__(self):
        super().__init__()
        self.heard = []

    def _on_step(self):
        seen = self.locals
        self.heard.append([self.num_timesteps, seen["actions"].tolist(), seen["infos"]])
        return True


Learner(ENV, save_dir="rival", seed=5, **SETTINGS).learn(UPDATE)
SETTINGS |= {"opponent": "rival:1,self:2", "eval_opponent": "random", "pool_size": 2}
SETTINGS |= {"snapshot_every": UPDATE, "max_policy_lag": 1, "eval_every": 2 * UPDATE}
SETTINGS |= {"curriculum": {"stages": [{"options": {}, "steps": 4 * UPDATE}, {"options": {}}]}}

heard = {}
for run, cluster in (("still", {}), ("moved", {"cluster": sys.argv[1], "actors": 1})):
    Learner(ENV, save_dir=run, **SETTINGS).learn(2 * UPDATE)
    callback = Listening()
    Learner(save_dir=run, extensions=[callback], **cluster).learn(6 * UPDATE)
    Learner(save_dir=run).learn(8 * UPDATE)
    heard[run] = callback.heard
print(json.dumps(heard))
