"""Presets that a user's own env can ask for by name. None of them is a default."""

from __future__ import annotations

from typing import Any

#: The defaults of RoyaleLearn's `Learner`, whose schedules follow steps and not the run's length.
ROYALELEARN: dict[str, Any] = {
    "n_envs": 8,
    "trunk_channels": 32,
    "trunk_blocks": 2,
    "critic_hidden": 64,
    "steps_per_update": 1024,
    "ppo_batch_size": 512,
    "ppo_minibatch_size": 128,
    "ppo_epochs": 3,
    "policy_lr": 2e-4,
    "critic_lr": 2e-4,
    "ppo_ent_coef": "0:0.01,30M:0.003",
    "ppo_clip_range": 0.2,
    "gae_gamma": "0:0.997,20M:0.999",
    "gae_lambda": 0.99,
    "standardize_returns": True,
}

PRESETS = {"royalelearn": ROYALELEARN}
