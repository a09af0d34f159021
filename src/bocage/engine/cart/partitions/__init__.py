"""Growing a tree on rows that are in many places.

sketch    the values of a column, in bounded space, and its bins
state     what is asked about some nodes, and the sums that answer
gather    one part's rows give sums; the sums of parts are added up
choose    sums give splits, through the very functions that choose them on one machine
"""
