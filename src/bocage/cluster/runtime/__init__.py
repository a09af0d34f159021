"""Running work on the caller's cluster."""
