"""A file for each page or part of a page."""
