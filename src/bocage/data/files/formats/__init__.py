"""One module or two for each kind of file."""
