"""`ChatClient`, its advisors and chat memory. `saa_graph.ai` exports the public names."""
