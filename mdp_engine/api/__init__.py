"""The public functions, one for each command, and results that display themselves."""
