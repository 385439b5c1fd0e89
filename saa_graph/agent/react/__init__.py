"""`ReactAgent`: its settings, its graph and its nodes."""
