"""The steps of mining git history for lessons."""
