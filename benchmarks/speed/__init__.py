"""What storing every step costs, beside LangGraph, and as the load grows."""
