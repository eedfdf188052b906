"""Pictures of a fight, and of the screens between fights."""

from envs.slay.picture.fight import fight_picture
from envs.slay.picture.screens import run_picture

__all__ = ["fight_picture", "run_picture"]
