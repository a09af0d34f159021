"""Exact greedy growth, and pruning."""
