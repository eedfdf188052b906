"""Training for the whole of Slay the Spire, in slay/Climb-v0."""
