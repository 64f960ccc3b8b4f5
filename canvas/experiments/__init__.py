"""The pages of datasets, experiments and the optimizer."""
