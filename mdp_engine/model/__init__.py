"""The compiled model, and what every layer shares: names, errors, limits and kernels."""
