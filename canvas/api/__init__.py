"""The REST API, and what /v1 and MCP share with it: tokens, errors, limits and waiting."""
