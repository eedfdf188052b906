"""The networks of slay/Climb-v0, which training/slay_climb trains."""
