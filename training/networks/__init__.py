"""Policy networks, and the distributions over their outputs."""
