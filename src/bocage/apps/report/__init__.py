"""The report: one offline HTML file. Each module words one part of a `study.dossier.Dossier`."""
