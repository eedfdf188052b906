"""Robocode Tank Royale."""

from envs.tank.batch import parallel_env
from envs.tank.schema import decode_action, decode_observation

__all__ = ["decode_action", "decode_observation", "parallel_env"]
