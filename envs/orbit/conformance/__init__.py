"""Checks the native rules against Kaggle's engine: on fresh games, and on its replays."""

from envs.orbit.conformance.games import check_games
from envs.orbit.conformance.replays import check_file

__all__ = ["check_file", "check_games"]
