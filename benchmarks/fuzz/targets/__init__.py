"""Each target gives one parser a mutated sample, and asserts what any result must satisfy.

A target takes a random generator, and the approximate length of a repeated fragment.
"""
