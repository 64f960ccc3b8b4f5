"""Fuzz LoopCraft's parsers: python -m benchmarks.fuzz [SECONDS [SEED [PARSER...]]]"""
