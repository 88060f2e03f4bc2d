"""Guards: checks at a call or a stop. Hooks import this package, so it imports nothing itself."""
