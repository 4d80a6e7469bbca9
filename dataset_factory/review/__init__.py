"""The review page: a local web server on which a person labels, checks and browses photos."""
