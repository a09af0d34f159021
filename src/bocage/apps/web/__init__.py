"""The front end that the report and the explorer share.

Python works out each *scene*: every shape, word and colour, as JSON. The ES module of the same name shows it.

    slider = slider_of(model)                               # size_slider.py
    layout = tree_layout(slider, style)                     # tree.py
    tree_scene(slider, layout)                              # tree.py -> tree.js
    MapScene(map_of(slider, mapped, plane), layout.answers) # maps.py, map.py -> map.js

`link.js` makes the two answer each other, and `scenes.css` styles both. `assets.py` joins a page's files.
"""
