"""Training on a Ray cluster: its actors host the shards of `training.shards`."""
