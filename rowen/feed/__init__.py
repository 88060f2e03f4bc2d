"""Telling an agent its project's active issues, and installing the hooks that do it.

The session-start hook runs before every session, so the modules that it imports stay light.
"""
