"""A partitioned table: surveyed, encoded and cut into folds."""
