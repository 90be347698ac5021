"""From a file, or from arrays, to a checked world that compiles to a model."""
