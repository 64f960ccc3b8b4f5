"""All that a browser sees: the studio, where loops are drawn, and the traces of their runs."""
