"""Runs, while their processes are killed, frozen and restarted."""
