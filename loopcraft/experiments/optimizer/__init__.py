"""Improving a generator's prompt. Each of its steps is an experiment, and all share a budget."""
