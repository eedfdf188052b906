"""A run's settings: what they are, how they are read, and which source wins. Loads no torch."""
