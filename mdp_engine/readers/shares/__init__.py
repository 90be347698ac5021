"""One rank's share of a world, read without the rest of it."""
