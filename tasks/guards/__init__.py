"""The steps of drafting guards from findings."""
