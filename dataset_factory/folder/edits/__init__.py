"""Changes to a dataset's rows, labels and names."""
