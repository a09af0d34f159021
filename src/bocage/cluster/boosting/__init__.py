"""Boosting, from summed histograms."""
