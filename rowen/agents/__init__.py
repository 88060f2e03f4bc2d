"""Transcript readers: one module per agent, all giving the same events."""
