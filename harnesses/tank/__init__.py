"""Robocode Tank Royale: a bot's connection, and a server that stands in for the real one."""
