"""A second module, which the first one imports."""

CHOICES, ROUNDS = 4, 5
