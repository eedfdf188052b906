"""Runs side by side: `evaluation.compare`."""
