"""Connect Four's tuned settings."""

PRESETS = {"fast": {"architecture": "mlp", "n_envs": 256, "steps_per_update": 8192}}
