"""Search engines behind HTTP, as a source of runs."""
