"""The tree search, for any batch whose games can be copied. docs/search.md describes it."""

from envs.search.found import Found
from envs.search.search import Evaluate, Search
from envs.search.settings import Settings, settings_for

__all__ = ["Evaluate", "Found", "Search", "Settings", "settings_for"]
