"""Until its callers have switched."""

from training.settings.schema import ConfigFlag as ConfigFlag
from training.settings.schema import read_keywords as read_keywords
from training.settings.schema import some_settings as some_settings
