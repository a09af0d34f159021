"""Sending rows down one tree, or down many."""
