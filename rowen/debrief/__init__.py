"""The debrief: a person reviews findings and waiting corrections, one key each."""
