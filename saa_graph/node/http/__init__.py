"""`HttpNode`, with its settings, its request and its response."""
