"""A model as it reads: its questions, rules and sizes."""
