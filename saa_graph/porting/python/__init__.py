"""The Python side: statements and expressions as trees, and their printing. Nothing here knows Java."""
