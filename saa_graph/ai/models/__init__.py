"""Chat models: the seam, the tool loop, and the adapters. `saa_graph.ai` exports the public names."""
