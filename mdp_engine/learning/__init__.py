"""Learning from samples: values and policies, bandits, and tree search."""
