"""Questions about a solution: where its policy would change, and how much of a return is luck."""
