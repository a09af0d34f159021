"""Shapes, colours and layouts, for any back end."""
