"""Loops and their versions, runs and their events, and the work of carrying a run on."""
