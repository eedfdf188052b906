"""Connect Four's tuned settings."""

from training.games import GameTraining

FAST = {"architecture": "mlp", "n_envs": 256, "steps_per_update": 8192}

TRAINING = GameTraining(presets={"fast": FAST})
