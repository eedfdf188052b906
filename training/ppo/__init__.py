"""PPO over packed rollouts: `model.PackedPPO`, its twin `stock.StockPPO`, their `interface`."""
