"""From cells of text to typed columns, whatever file they came from."""
