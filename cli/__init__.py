"""Arguments in, text out. One module per command group."""
