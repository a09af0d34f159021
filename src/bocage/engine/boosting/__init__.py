"""Gradient boosting on histograms.

    binning, bundles      a table becomes bytes, once
    gradients             each round, what every row asks of the next trees
    shards, gather        rows are sent down a tree, and summed into histograms
    columns               which columns a node may ask about
    choose                a histogram gives a split; no row is read
    growth, team          best-first growth, on several threads
    worker, coordinator   the same gathering and choosing, when they happen on different machines
    leaves, assemble      the steps that a tree takes, and the Tree that it becomes

Histograms hold integers. Their sums are exact in any order, so no result depends on who adds what.
"""
