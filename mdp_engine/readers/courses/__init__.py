"""The plain-text tables that courses hand out. Each reader only parses, into a `Listing`."""
