"""Interceptors: wrappers around each model call or tool call."""
