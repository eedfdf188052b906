"""Trains on the user's env until it is stopped. Its argument is a table of settings, in JSON."""

import json
import sys

from own_game import Pointing

from training import Learner

SETTINGS = {"n_envs": 5, "steps_per_update": 40, "ppo_batch_size": 40, "ppo_epochs": 1}
SETTINGS |= {"total_steps": "1B", "threads": 1, "eval_every": "1B", "eval_games": 4}
SETTINGS |= {"trunk_channels": 8, "trunk_blocks": 0, "env_args": {"wait": 0.02}}

learner = Learner(Pointing, **SETTINGS | json.loads(sys.argv[1])).learn()
print(json.dumps({"steps": learner.steps, "stopped": learner.stopped}))
