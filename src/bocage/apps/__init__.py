"""The pages: an offline report and a live explorer."""
