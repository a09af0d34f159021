"""Comparing a new table with the one that a model learnt from, using the model alone."""
