"""Who responds to a treatment: a tree on the rows of a randomised experiment."""

from bocage.learn.effect.growing import fit as fit
