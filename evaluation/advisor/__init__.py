"""The Slay advisor: what to play, what to take, and where a run went wrong."""
