"""Trees and forests, grown from sums."""
