"""The front end that the report and the explorer share.

Python works out each *scene*: every shape, word and colour, as JSON. The ES module of the same name shows it.

    ladder = ladder_of(model)                                  # study.ladder
    layout = lay_out(ladder, style)                            # tree.py
    tree_scene(ladder, layout)                                 # tree.py -> tree.js
    map_scene(ladder, sheet_of(ladder, plane), layout.answers) # map.py  -> map.js, with study.maps

`link.js` makes the two answer each other, and `scenes.css` styles both. A server can serve these files as
they are; `bundle.py` joins them for a page that is one file.
"""
