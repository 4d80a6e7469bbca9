"""One module per command. The package root exports their functions."""
