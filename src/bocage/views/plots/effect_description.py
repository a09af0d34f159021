"""An effect tree is drawn as any other."""

from bocage.views.plots.description import draw as draw
