"""Moved to `harnesses.child`."""

from harnesses.child import readable

__all__ = ["readable"]
