"""Successive halving over a run's settings: `halving.sweep`."""
