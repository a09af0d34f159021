"""What is being predicted, and all that follows from it."""
