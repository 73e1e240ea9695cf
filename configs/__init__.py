"""Model aliases, published results, recipes and sweeps, installed as `runner_configs`."""
