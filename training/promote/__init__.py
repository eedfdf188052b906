"""Replaces a production policy once a candidate has passed every check: `gates.promote`."""
