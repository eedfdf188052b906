"""Matches under Kaggle's conditions, in its engine or ours, between any agents."""

from envs.orbit.matches.models import kaggle_agent
from envs.orbit.matches.playing import play_match
from envs.orbit.matches.seating import check_agent, load_entrant

__all__ = ["check_agent", "kaggle_agent", "load_entrant", "play_match"]
