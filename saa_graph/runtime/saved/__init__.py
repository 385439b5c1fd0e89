"""Reads, edits and resumes a saved thread."""
