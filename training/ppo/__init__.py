"""PPO over packed rollouts. `algorithm` has its collect and update, and `stock` has SB3's."""
