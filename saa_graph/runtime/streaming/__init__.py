"""Carries outputs from a run to the reader of its stream."""
