"""The one loop that runs any method: sharding, checkpoints and metrics."""
