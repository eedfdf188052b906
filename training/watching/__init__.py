"""The live page of a run: `Learner(viser=True)` and `--watch`."""
