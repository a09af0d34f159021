"""What all studies share: their rows, their refits and the shape of a result."""
