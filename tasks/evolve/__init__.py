"""The steps of turning traces into skill rules."""
