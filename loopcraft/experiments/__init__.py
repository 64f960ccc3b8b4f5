"""Whether a loop is worth its cost: datasets, experiments, and the optimizer."""
