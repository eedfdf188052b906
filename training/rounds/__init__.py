"""PPO between the rounds of a live game. Only `passes` loads torch, in a process of its own."""
