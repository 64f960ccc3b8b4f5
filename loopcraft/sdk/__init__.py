"""The functions that `import loopcraft` provides, and model calls that belong to no run."""
