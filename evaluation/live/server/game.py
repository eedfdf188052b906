"""The stand-in for Slay the Spire, whose code is in `harnesses.slay.server`."""

from harnesses.slay.server.game import Game

__all__ = ["Game"]
