"""Testing on the rows what a tree suggests of them: effects that reverse, or that depend on another column."""
