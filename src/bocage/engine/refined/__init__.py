"""Searching a binned table for a small tree, by completing each candidate question greedily."""
