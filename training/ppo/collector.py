from training.ppo.actors import fill_rollout as fill_rollout
