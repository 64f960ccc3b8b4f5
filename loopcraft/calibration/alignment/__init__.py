"""Improve a judge from a person's labels: try changes, and keep those that do clearly better."""
