"""Survival trees: a Poisson tree on rescaled time, with Kaplan-Meier curves in its nodes."""

from bocage.learn.survival.fitting import fit as fit
