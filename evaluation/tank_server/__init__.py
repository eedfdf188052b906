"""A Tank Royale server over our simulator, for bots to be tried on without Java."""
