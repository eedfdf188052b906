"""Tank Royale's tuned settings."""

from training.games import GameTraining

SAMPLES = {
    "opponent": "walls:2,spin:1,crazy:1,corners:1,ramfire:1,trackfire:1",
    "trunk_channels": 64,
    "trunk_blocks": 1,
    "critic_hidden": 64,
    "total_steps": "5M",
    "n_envs": 1024,
    "steps_per_update": 32_768,
    "ppo_batch_size": 2048,
    "ppo_epochs": 2,
    "policy_lr": "0:2e-3,33%:2e-3,100%:2e-5",
    "critic_lr": "0:2e-3,33%:2e-3,100%:2e-5",
    "ppo_ent_coef": "linear:0.01:0.002",
    "gae_gamma": 0.99,
    "gae_lambda": 0.9,
}

# With one epoch it learns as much in a CPU second, from 1.4 times the samples.
FAST = SAMPLES | {
    "total_steps": "8M",
    "ppo_epochs": 1,
    "policy_lr": "0:4e-3,33%:4e-3,100%:2e-5",
    "critic_lr": "0:4e-3,33%:4e-3,100%:2e-5",
    "value_coef": 2.0,
}

TRAINING = GameTraining(
    presets={"fast": FAST, "samples": SAMPLES}, scaled_on_gpu=("fast", "samples")
)
