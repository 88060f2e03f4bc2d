"""The steps of the harvest."""
