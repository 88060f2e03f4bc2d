"""Keeping secrets, private names and home folders out of what Rowen stores and sends."""
