"""Trains the two towers of slay/Climb-v0, and splits them into policies for the other envs."""
