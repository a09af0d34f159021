"""Scorecards: a sum of small trees whose leaves hold whole points."""
