"""Tables, grids and traces, in every output format."""
