"""Asking the history: search, context, and the server through which agents ask."""
