"""Showing a run: its rounds, their live updates, and two rounds compared."""
