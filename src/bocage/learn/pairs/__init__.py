"""Choosing the formulas of two number columns that a tree may ask about."""
