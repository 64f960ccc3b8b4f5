"""Measurements, each beside its baseline in one run. docs/benchmarks.md has the method."""
