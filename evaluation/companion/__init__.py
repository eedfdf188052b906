"""A page of advice that follows a person's game of Slay the Spire. It never plays."""
