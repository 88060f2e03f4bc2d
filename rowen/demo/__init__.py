"""`rowen demo`: an invented sample, played through the real pipeline."""
