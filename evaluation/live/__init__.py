"""The live Slay the Spire bot, and its rehearsal against a stand-in for the game."""
