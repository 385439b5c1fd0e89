"""A shop's help desk: a router, parallel agents, MCP tools, retrieval and an approval, on SQLite."""
