"""Sentences, conditions and numbers in the reader's language."""
