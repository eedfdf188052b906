"""Training in several processes, each with a share of the envs. Start at `trainer.py`."""
