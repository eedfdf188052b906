"""Civ's tuned settings."""

from training.games import GameTraining

#: For a clone of a built-in agent. A short phase with a high learning rate and entropy moves it
#: away from the script. A longer one makes its orders random, since each matters so little.
FAST = {
    "opponent": "heuristic",
    "trunk_channels": 64,
    "trunk_blocks": 1,
    "critic_hidden": 64,
    "total_steps": "6M",
    "test_games": 200,
    "n_envs": 256,
    "steps_per_update": 16_384,
    "ppo_batch_size": 1024,
    "ppo_minibatch_size": 512,
    "ppo_epochs": 1,
    "policy_lr": "0:6e-4,340k:6e-4,350k:1.2e-3,730k:1.2e-3,740k:5e-4,1.9M:4e-4,2.9M:8e-5",
    "critic_lr": 1e-3,
    "ppo_ent_coef": "0:0.005,340k:0.005,350k:0.025,730k:0.025,740k:0",
    "gae_gamma": "0:0.998,730k:0.998,740k:0.9995",
    "gae_lambda": 0.98,
}

#: For a policy that PPO has already trained, such as `pretrained`.
POLISH = FAST | {
    "opponent": "self:6,expert:3,heuristic:1",
    # A snapshot's long turns cost a network call for each order.
    "snapshot_share": 0,
    "policy_lr": "linear:3e-4:5e-5",
    "ppo_ent_coef": 0.0,
    "gae_gamma": 0.9995,
}

#: For random weights.
SCRATCH = FAST | {
    # The planes already hold distances, and a short run learns as much with no convolution.
    "trunk_blocks": 0,
    "n_envs": 512,
    "ppo_minibatch_size": 1024,
    "policy_lr": "0:2.5e-3,40%:2e-3,100%:5e-5",
    "critic_lr": "0:2e-3,50%:2e-3,100%:2e-4",
    "ppo_ent_coef": "0:0.005,50%:0",
    "gae_gamma": 0.998,
}

TRAINING = GameTraining(
    presets={"scratch": SCRATCH, "fast": FAST, "polish": POLISH},
    warm_preset="fast",
    scaled_on_gpu=("scratch",),
)
