"""Gumbel AlphaZero. Start at `algorithm.py`."""
