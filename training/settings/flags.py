"""Until its callers have switched."""

from harnesses.command import read_flags as read_flags
from training.settings.schema import markdown_table as markdown_table
