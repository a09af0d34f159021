"""`bocage explore`: a page whose every click is a fit by the engine.

The browser holds the whole `State` and posts it; the server answers with the view of that state, and keeps
nothing but caches. So undo is a list of states, and two tabs cannot disturb each other.

    state.py      what the browser posts, and its bounds
    sources.py    where the rows come from: the plane of `presets.py`, or the user's table
    live_tree.py  the fit that the controls ask for, and its edits
    session.py    state -> view, through `scenes.py`, `scores.py` and `panel.py`
    server.py     the routes and the socket
    main.js       the page, on the modules of `apps.web`
"""
