"""Translates declarations, statements and expressions. Each takes a `Context`, through which it reaches the others."""
