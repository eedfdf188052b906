"""A run on disk: its folder, checkpoints and logs. Loads no torch."""
