"""Tools on MCP servers, through the official `mcp` package. `saa_graph.ai` exports the public names."""
