"""The report: one offline HTML file. `contents.py` runs the studies, and each other module words a part."""
