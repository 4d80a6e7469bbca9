"""What a dataset is: its vocabulary, tables, manifest and the checks between them."""
