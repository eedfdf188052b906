"""PPO over packed rollouts. Start at `algorithm.py`, which has its collect and update."""
