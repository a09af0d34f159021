"""Testing on the rows what a tree suggests: effects that reverse, or that depend on another column."""
