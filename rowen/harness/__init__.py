"""The files of the goal harness, whose harvest step `rowen harvest --managed` replaces."""
