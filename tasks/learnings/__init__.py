"""The steps of verifying captured learnings."""
