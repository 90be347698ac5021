"""Models written out in the formats that other programs, and this one, read."""
