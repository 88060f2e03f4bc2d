"""The ways out to a browser: the local app, and the report."""
