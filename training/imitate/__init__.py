"""Imitation: `collecting.collect` stores an agent's play, and `cloning.clone` learns from it."""
