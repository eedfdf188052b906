"""The Robocode Tank Royale bot that learns between rounds."""
