"""How a node chooses its question."""
