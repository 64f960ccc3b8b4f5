"""Who may do what in a browser: signing in, and a rule for every route."""
