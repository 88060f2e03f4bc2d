"""Rowen: an issue tracker for a coding agent's working process, which fills itself."""
