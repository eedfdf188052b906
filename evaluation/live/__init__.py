"""Bots for the real games, and servers that stand in for them."""
