"""Each game's networks and tuned presets, in a module named after the game."""
