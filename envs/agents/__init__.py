"""Agents: what plays a seat, and how one is loaded."""
