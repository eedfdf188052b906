"""A position of Slay the Spire, as its player sees it, and every way to make one."""

from envs.slay.positions.follower import Follower
from envs.slay.positions.position import Position
from envs.slay.positions.reading import make_position, read_position

__all__ = ["Follower", "Position", "make_position", "read_position"]
