"""The loop document: reading it, its schema, its templates and conditions, and validating it."""
