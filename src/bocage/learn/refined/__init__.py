"""The best tree within a budget of leaves: guided by an ensemble, found by lookahead, and smoothed."""
