"""Columns of numbers: read in place, ranked, and cut at short thresholds."""
