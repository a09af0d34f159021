"""How much of a model another sample would change."""
