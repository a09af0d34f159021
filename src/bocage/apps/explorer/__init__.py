"""`bocage explore`: a page whose every click is a fit by the engine.

The browser holds the whole `State` and posts it, and the server answers with the view of that state. So Undo
is a list of states, and saving that list saves the user's work.

    state.py       what the browser posts, and its bounds
    sources.py     where the rows come from: the plane of `presets.py`, or the user's table
    opening.py     a saved model, set on the user's table
    live_tree.py   the fit that the controls ask for;  edits.py: the changes made to it by hand
    session.py     state -> view, through `scenes.py`, `scores.py` and `panel.py`
    downloads.py   state -> file
    saved_work.py  the states, on disk
    server.py      the routes and the socket
    main.js        the page, on the modules of `apps.web`
"""
