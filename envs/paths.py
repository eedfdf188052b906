"""Until its callers have switched."""

from harnesses.kinds import expand_home as expand_home
