"""Batches over Gymnasium and PettingZoo envs that are written in Python."""
