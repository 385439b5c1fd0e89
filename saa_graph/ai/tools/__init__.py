"""Tools: functions that a model may ask to have run. `saa_graph.ai` exports the public names."""
