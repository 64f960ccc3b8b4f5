"""Pure decisions: from a loop and its events so far to the next step, or the result."""
