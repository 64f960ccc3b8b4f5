"""What a generator can call: the tools of MCP servers, and Python functions."""
