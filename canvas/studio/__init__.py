"""Editing a loop: its rows, their forms, and what the canvas is told."""
