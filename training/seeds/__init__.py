"""One experiment with several seeds: `training.learner.Seeds`."""
