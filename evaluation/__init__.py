"""Playing agents, comparing them, and checking and timing the engines."""
