"""Documents, embedding models, filters and vector stores. `saa_graph.ai` exports them."""
