"""Imports a thread that the Java engine saved."""

from saa_graph.checkpoint.java_import.importing import import_java_thread

__all__ = ["import_java_thread"]
