"""Slay the Spire, for all four characters."""

from envs.slay.decode import decode_action, decode_observation, decode_run_observation

__all__ = ["decode_action", "decode_observation", "decode_run_observation"]
