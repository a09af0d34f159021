"""A model's answers over one or two columns."""
