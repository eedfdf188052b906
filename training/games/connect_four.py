"""Connect Four's tuned settings."""

from training.games import GameTraining

SIZES = {"n_envs": 512, "steps_per_update": 8192, "ppo_batch_size": 1024, "ppo_epochs": 2}
FAST = SIZES | {"architecture": "mlp", "total_steps": "3M", "policy_lr": 3e-3, "critic_lr": 3e-3}

TRAINING = GameTraining(presets={"fast": FAST}, scaled_on_gpu=("fast",))
