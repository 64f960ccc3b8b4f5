"""Damaged input for each of our parsers: python -m benchmarks.fuzz [SECONDS] [SEED]"""
