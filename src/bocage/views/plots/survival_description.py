"""A survival tree is laid out as any other."""

from bocage.views.plots.description import draw as draw
